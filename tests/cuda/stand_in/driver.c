// The driver's functions, against cuda.h's own declarations.
#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "parts.h"

enum { FATBIN_MAGIC_BYTES = 4, MOST_BLOCKS_HIGH = 65535 };

typedef enum operation_kind { LAUNCH, COPY, FILL } operation_kind;

typedef struct operation {
    operation_kind kind;
    tri_cuda_launch launch;
    void *to;
    const void *from;
    size_t size;
    int byte;
} operation;

// A stream, a graph and an executable graph are each a list of operations.
typedef struct list {
    operation *items;
    size_t count, capacity;
    struct list *older; // executable graph
} list;

stand_in_state stand_in;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER; // held while a context is current
static _Thread_local bool in_context;
static const char *complaint;
static list *newest_graph;

// Takes cuMemAlloc_v2 for cuMemAlloc.
static bool must_fail(const char *function) {
    const size_t length = strcspn(function, "_");
    return stand_in.failing && strlen(stand_in.failing) == length &&
           memcmp(function, stand_in.failing, length) == 0;
}

#define BEGIN(failure)                                      \
    do {                                                    \
        if (!in_context) return CUDA_ERROR_INVALID_CONTEXT; \
        if (must_fail(__func__)) return failure;            \
    } while (0)

#define REQUIRE(condition, rule)                        \
    do {                                                \
        complaint = (condition) ? NULL : (rule);        \
        if (complaint) return CUDA_ERROR_INVALID_VALUE; \
    } while (0)

static void *pointer_to(CUdeviceptr address) {
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

// ---- Lists ----

static void *new_list(void) {
    list *made = calloc(1, sizeof *made);
    if (!made) abort();
    stand_in.held++;
    return made;
}

static CUresult append(void *handle, const operation *items, size_t count) {
    list *l = handle;
    REQUIRE(l, "the default stream is not modelled");
    if (l->count + count > l->capacity) {
        l->capacity = 2 * (l->count + count);
        l->items = realloc(l->items, l->capacity * sizeof *items);
        if (!l->items) abort();
    }
    for (size_t i = 0; i < count; i++) l->items[l->count++] = items[i];
    return CUDA_SUCCESS;
}

static CUresult free_list(void *handle) {
    free(((list *)handle)->items);
    free(handle);
    stand_in.held--;
    return CUDA_SUCCESS;
}

// ---- Devices and contexts ----

CUresult cuInit(unsigned Flags) {
    if (Flags != 0) return CUDA_ERROR_INVALID_VALUE;
    return must_fail(__func__) ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion) {
    *driverVersion = stand_in.old_driver ? 10020 : CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_NO_DEVICE ? "no device" : "the stand-in refused";
    if (complaint) *pStr = complaint;
    complaint = NULL;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
    *count = STAND_IN_DEVICES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return ordinal >= 0 && ordinal < STAND_IN_DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    snprintf(name, (size_t)len, "stand-in %d (emulated, not a GPU)", dev);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    if (must_fail(__func__)) return CUDA_ERROR_INVALID_DEVICE;
    *pctx = (CUcontext)&stand_in;
    stand_in.opened[dev]++;
    stand_in.held++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    stand_in.held -= stand_in.opened[dev] > 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    if (ctx != (CUcontext)&stand_in || in_context) return CUDA_ERROR_INVALID_CONTEXT;
    pthread_mutex_lock(&turn);
    in_context = true;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    in_context = false;
    pthread_mutex_unlock(&turn);
    *pctx = (CUcontext)&stand_in;
    return CUDA_SUCCESS;
}

// ---- The module ----

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    BEGIN(CUDA_ERROR_NO_BINARY_FOR_GPU);
    if (stand_in.old_driver || memcmp(image, "\x50\xED\x55\xBA", FATBIN_MAGIC_BYTES) != 0)
        return CUDA_ERROR_INVALID_IMAGE;
    *module = (CUmodule)image;
    stand_in.held++;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    stand_in.held -= hmod != NULL;
    return CUDA_SUCCESS;
}

// The name must be in what nvcc made too, unmangled. The image's size follows its magic and
// version.
CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name) {
    BEGIN(CUDA_ERROR_NOT_FOUND);
    uint64_t size;
    memcpy(&size, (const char *)hmod + 8, sizeof size);
    for (size_t i = 0; i < TRI_CUDA_KERNEL_COUNT; i++) {
        if (strcmp(stand_in_kernels[i].name, name) != 0) continue;
        *hfunc = (CUfunction)&stand_in_kernels[i];
        if (memmem(hmod, size, name, strlen(name) + 1)) return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

// ---- Memory ----

CUresult cuMemGetInfo(size_t *free, size_t *total) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    *total = device_total();
    *free = *total - tri_min(device_used(), *total);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    BEGIN(CUDA_ERROR_OUT_OF_MEMORY);
    REQUIRE(bytesize > 0, "an allocation is empty");
    *dptr = (uintptr_t)device_allocate(bytesize);
    stand_in.held += *dptr != 0;
    return *dptr ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFree(CUdeviceptr dptr) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    if (!device_free(pointer_to(dptr))) abort(); // nobody looks at the result
    stand_in.held--;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **pp, size_t bytesize) {
    BEGIN(CUDA_ERROR_OUT_OF_MEMORY);
    *pp = malloc(bytesize);
    if (!*pp) return CUDA_ERROR_OUT_OF_MEMORY;
    memset(*pp, POISON, bytesize);
    stand_in.held++;
    return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    free(p);
    stand_in.held--;
    return CUDA_SUCCESS;
}

static const char OUTSIDE[] = "a copy leaves its allocation, or confuses the host and the device";

static CUresult copy(CUstream stream, void *to, const void *from, size_t size) {
    return append(stream, &(operation){COPY, .to = to, .from = from, .size = size}, 1);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    REQUIRE(device_holds(pointer_to(dstDevice), ByteCount) && !device_holds(srcHost, 1), OUTSIDE);
    stand_in.uploads++;
    stand_in.uploaded_bytes += ByteCount;
    return copy(hStream, pointer_to(dstDevice), srcHost, ByteCount);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    REQUIRE(device_holds(pointer_to(srcDevice), ByteCount) && !device_holds(dstHost, 1), OUTSIDE);
    stand_in.downloads++;
    stand_in.downloaded_bytes += ByteCount;
    return copy(hStream, dstHost, pointer_to(srcDevice), ByteCount);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    REQUIRE(device_holds(pointer_to(dstDevice), ByteCount) &&
                device_holds(pointer_to(srcDevice), ByteCount),
            OUTSIDE);
    return copy(hStream, pointer_to(dstDevice), pointer_to(srcDevice), ByteCount);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    REQUIRE(device_holds(pointer_to(dstDevice), N), OUTSIDE);
    return append(hStream, &(operation){FILL, .to = pointer_to(dstDevice), .size = N, .byte = uc},
                  1);
}

// ---- Launches ----

static CUresult add_launch(void *handle, const CUDA_KERNEL_NODE_PARAMS *p) {
    const tri_cuda_grid grid = {p->gridDimX, p->gridDimY, p->gridDimZ, p->blockDimX,
                                p->sharedMemBytes};
    REQUIRE(grid.x > 0 && grid.y > 0 && grid.z > 0 && grid.threads > 0, "a grid is empty");
    REQUIRE(grid.x <= INT32_MAX && grid.y <= MOST_BLOCKS_HIGH && grid.z <= MOST_BLOCKS_HIGH,
            "a grid has too many blocks");
    REQUIRE(grid.threads <= p->func->most_threads, "a block has too many threads");
    REQUIRE(grid.shared <= 48 << 10, "a block has too much shared memory");
    REQUIRE(grid.threads % WARP_LANES == 0 && p->blockDimY == 1 && p->blockDimZ == 1 && !p->extra,
            "only a row of whole warps is modelled");
    operation launch = {LAUNCH, .launch = {(size_t)(p->func - stand_in_kernels), grid, {0}}};
    memcpy(launch.launch.argument, p->kernelParams[0], p->func->argument_size);
    for (size_t i = 0; i < TRI_CUDA_ARGUMENT_WORDS; i++)
        REQUIRE(!is_host_address(launch.launch.argument[i]),
                "a kernel gets an address of the host");
    return append(handle, &launch, 1);
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    BEGIN(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    stand_in.kernel_launches++;
    return add_launch(hStream, &(CUDA_KERNEL_NODE_PARAMS){
                                   f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
                                   sharedMemBytes, kernelParams, .extra = extra});
}

// ---- Graphs ----

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags) {
    BEGIN(CUDA_ERROR_OUT_OF_MEMORY);
    REQUIRE(flags == 0, "a graph has no flags");
    *phGraph = new_list();
    return CUDA_SUCCESS;
}

// A node's handle is its number, from 1.
CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_KERNEL_NODE_PARAMS *nodeParams) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    const size_t count = ((list *)hGraph)->count;
    REQUIRE(count == 0 ? numDependencies == 0
                       : numDependencies == 1 && (uintptr_t)dependencies[0] == count,
            "a node could run beside the one before it");
    *phGraphNode = pointer_to(count + 1);
    return add_launch(hGraph, nodeParams);
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags) {
    BEGIN(CUDA_ERROR_OUT_OF_MEMORY);
    REQUIRE(flags == 0, "a graph has no flags");
    list *made = new_list();
    made->older = newest_graph;
    newest_graph = made;
    *phGraphExec = (CUgraphExec)made;
    stand_in.graphs_made++;
    return append(made, ((list *)hGraph)->items, ((list *)hGraph)->count);
}

CUresult cuGraphDestroy(CUgraph hGraph) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    return free_list(hGraph);
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    list **link = &newest_graph;
    while (*link != (list *)hGraphExec) link = &(*link)->older;
    *link = (*link)->older;
    return free_list(hGraphExec);
}

static bool same_kernels(const list *a, const list *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = a->items[i].launch.kernel == b->items[i].launch.kernel;
    return same;
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    const list *graph = (list *)hGraphExec;
    for (const list *older = graph->older; stand_in.stale_graphs && older; older = older->older)
        if (same_kernels(older, graph)) graph = older;
    stand_in.graph_launches++;
    return append(hStream, graph->items, graph->count);
}

// ---- Streams ----

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags) {
    BEGIN(CUDA_ERROR_OUT_OF_MEMORY);
    REQUIRE(Flags == CU_STREAM_NON_BLOCKING, "the default stream is not modelled");
    *phStream = new_list();
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream hStream) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    return free_list(hStream);
}

// A failure that is asked for comes after the work, as a kernel's would.
CUresult cuStreamSynchronize(CUstream hStream) {
    if (!in_context) return CUDA_ERROR_INVALID_CONTEXT;
    list *stream = (list *)hStream;
    const char *broken = NULL;
    stand_in.waits++;
    if (stream->count > 0) device_set_reachable(true);
    for (size_t i = 0; i < stream->count && !broken; i++) {
        const operation *o = &stream->items[i];
        switch (o->kind) {
        case LAUNCH: broken = run_grid(&o->launch); break;
        case COPY: memcpy(o->to, o->from, o->size); break;
        case FILL: memset(o->to, o->byte, o->size); break;
        }
    }
    if (stream->count > 0) device_set_reachable(false);
    stream->count = 0;
    if (broken) complaint = broken;
    return broken || must_fail(__func__) ? CUDA_ERROR_LAUNCH_FAILED : CUDA_SUCCESS;
}
