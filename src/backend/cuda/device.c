#include "backend/cuda/device.h"

#include <cuda.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "os/library.h"

extern const unsigned long long tri_cuda_image[]; // kernels/kernels.cu, compiled

// cuda.h renames some of these to their current versions, such as cuMemAlloc_v2.
// clang-format off
#define DRIVER_FUNCTIONS(X) \
    X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) \
    X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent) X(cuCtxPopCurrent) \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuLaunchKernel) \
    X(cuGraphCreate) X(cuGraphAddKernelNode) X(cuGraphInstantiateWithFlags) X(cuGraphDestroy) \
    X(cuGraphLaunch) X(cuGraphExecDestroy) \
    X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) X(cuMemAllocHost) X(cuMemFreeHost) \
    X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemsetD8Async)
// clang-format on
#define DECLARE(function) __typeof__(function) *(function);
#define SPELL(function) #function
#define FIND(function) \
    TRI_TRY(tri_library_find(library, SPELL(function), &device->function, error));

struct tri_cuda_device {
    DRIVER_FUNCTIONS(DECLARE)
    CUdevice id;
    CUcontext context;
    CUstream stream;
    CUmodule module;
    CUfunction kernels[TRI_CUDA_KERNEL_COUNT];
    char name[128];
};

static CUresult leave_context(const tri_cuda_device *device, CUresult result) {
    CUcontext left;
    const CUresult popped = device->cuCtxPopCurrent(&left);
    return result != CUDA_SUCCESS ? result : popped;
}

// Makes a driver call in our context, and then gives the thread back the one it had.
#define IN_CONTEXT(device, call)                                   \
    ((device)->cuCtxPushCurrent((device)->context) == CUDA_SUCCESS \
         ? leave_context(device, (device)->call)                   \
         : CUDA_ERROR_INVALID_CONTEXT)

static tritium_status check(const tri_cuda_device *device, CUresult result, const char *action,
                            tritium_error *error) {
    if (result == CUDA_SUCCESS) return TRITIUM_OK;
    const char *reason = NULL;
    device->cuGetErrorString(result, &reason);
    tritium_status status =
        device->kernels[TRI_CUDA_KERNEL_COUNT - 1] ? TRITIUM_IO_ERROR : TRITIUM_UNSUPPORTED;
    if (result == CUDA_ERROR_OUT_OF_MEMORY) status = TRITIUM_OUT_OF_MEMORY;
    return TRI_FAIL(error, status,
                    "CUDA could not %s: %s (error %d); the cpu backend gives the same results",
                    action, reason ? reason : "unknown error", (int)result);
}

static tritium_status find_functions(tri_cuda_device *device, tritium_error *error) {
    void *library;
    TRI_TRY(tri_library_load("libcuda.so.1", &library, error));
    DRIVER_FUNCTIONS(FIND)
    return TRITIUM_OK;
}

// ---- Opening ----

static tritium_status find_gpu(tri_cuda_device *device, size_t index, tritium_error *error) {
    if (find_functions(device, error) != TRITIUM_OK) {
        tri_error_prefix(error, "the cuda backend needs NVIDIA's driver; install or upgrade it, or "
                                "use the cpu backend");
        return TRITIUM_UNSUPPORTED;
    }
    int count = 0;
    CUresult result = device->cuInit(0);
    if (result == CUDA_SUCCESS) result = device->cuDeviceGetCount(&count);
    if (result == CUDA_SUCCESS && count > 0 && index >= (size_t)count)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "there is no GPU %zu: the driver shows %d, numbered from 0", index, count);
    if (result == CUDA_SUCCESS) result = device->cuDeviceGet(&device->id, (int)index);
    if (result == CUDA_SUCCESS)
        result = device->cuDeviceGetName(device->name, sizeof device->name, device->id);
    return check(device, result, "find a GPU", error);
}

// A driver that is too old says only that the image is invalid, or its PTX unsupported.
static void blame_old_driver(const tri_cuda_device *device, tritium_error *error) {
    int version;
    if (device->cuDriverGetVersion(&version) != CUDA_SUCCESS || version >= CUDA_VERSION) return;
    tri_error_prefix(error,
                     "this build is for CUDA %d.%d, and NVIDIA's driver supports only %d.%d; "
                     "upgrade it, or build with an older toolkit",
                     CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10, version / 1000,
                     version % 1000 / 10);
}

static tritium_status start(tri_cuda_device *device, size_t index, tritium_error *error) {
#define NAME(NAME, name, arguments, threads) "tri_kernel_" #name,
    static const char *const NAMES[] = {TRI_CUDA_KERNELS(NAME)};
    TRI_TRY(find_gpu(device, index, error));
    CUresult result = device->cuDevicePrimaryCtxRetain(&device->context, device->id);
    if (result == CUDA_SUCCESS)
        result = IN_CONTEXT(device, cuStreamCreate(&device->stream, CU_STREAM_NON_BLOCKING));
    TRI_TRY(check(device, result, "open the GPU", error));

    result = IN_CONTEXT(device, cuModuleLoadData(&device->module, tri_cuda_image));
    for (size_t i = 0; i < TRI_CUDA_KERNEL_COUNT && result == CUDA_SUCCESS; i++)
        result =
            IN_CONTEXT(device, cuModuleGetFunction(&device->kernels[i], device->module, NAMES[i]));
    const tritium_status status = check(device, result, "load the kernels", error);
    if (status == TRITIUM_UNSUPPORTED) blame_old_driver(device, error);
    return status;
}

tritium_status tri_cuda_open(size_t index, tri_cuda_device **device, tritium_error *error) {
    *device = tri_alloc(1, sizeof **device);
    if (!*device) return TRI_NO_MEMORY(error, "the CUDA device");
    const tritium_status status = start(*device, index, error);
    if (status == TRITIUM_OK) return status;
    tri_cuda_close(*device);
    *device = NULL;
    return status;
}

// Call before freeing anything that the device may still be using.
static void settle(tri_cuda_device *device) {
    (void)tri_cuda_wait(device, TRITIUM_OK, NULL);
}

void tri_cuda_close(tri_cuda_device *device) {
    if (!device) return;
    if (device->stream) {
        settle(device);
        (void)IN_CONTEXT(device, cuStreamDestroy(device->stream));
    }
    if (device->module) (void)IN_CONTEXT(device, cuModuleUnload(device->module));
    if (device->context) device->cuDevicePrimaryCtxRelease(device->id);
    free(device);
}

const char *tri_cuda_name(const tri_cuda_device *device) {
    return device->name;
}

// ---- Memory ----

tritium_status tri_cuda_alloc(tri_cuda_device *device, size_t size, const char *what, void **memory,
                              tritium_error *error) {
    enum { MIB = 1 << 20 };
    CUdeviceptr address = 0;
    size_t available, total;
    const CUresult result = IN_CONTEXT(device, cuMemAlloc(&address, tri_max(size, 1)));
    // NOLINTNEXTLINE(performance-no-int-to-ptr): never dereferenced
    *memory = result == CUDA_SUCCESS ? (void *)(uintptr_t)address : NULL;
    if (result != CUDA_ERROR_OUT_OF_MEMORY ||
        IN_CONTEXT(device, cuMemGetInfo(&available, &total)) != CUDA_SUCCESS)
        return check(device, result, "allocate GPU memory", error);
    return TRI_FAIL(error, TRITIUM_OUT_OF_MEMORY,
                    "the GPU needs %zu MiB for %s, and has %zu MiB free of %zu; free some, choose "
                    "another device, or use the cpu backend",
                    tri_ceil_div(size, MIB), what, available / MIB, total / MIB);
}

void tri_cuda_free(tri_cuda_device *device, void *memory) {
    if (!memory) return;
    settle(device);
    (void)IN_CONTEXT(device, cuMemFree((uintptr_t)memory));
}

// A GPU that shares the host's memory may have more to give than it reports.
tritium_status tri_cuda_require_room(tri_cuda_device *device, size_t size, const char *what,
                                     tritium_error *error) {
    size_t available, total;
    if (IN_CONTEXT(device, cuMemGetInfo(&available, &total)) == CUDA_SUCCESS && available >= size)
        return TRITIUM_OK;
    void *trial;
    TRI_TRY(tri_cuda_alloc(device, size, what, &trial, error));
    tri_cuda_free(device, trial);
    return TRITIUM_OK;
}

tritium_status tri_cuda_alloc_pinned(tri_cuda_device *device, size_t size, void **memory,
                                     tritium_error *error) {
    const CUresult result = IN_CONTEXT(device, cuMemAllocHost(memory, size));
    if (result != CUDA_SUCCESS) *memory = NULL;
    return check(device, result, "allocate page-locked memory", error);
}

void tri_cuda_free_pinned(tri_cuda_device *device, void *memory) {
    if (!memory) return;
    settle(device);
    (void)IN_CONTEXT(device, cuMemFreeHost(memory));
}

tritium_status tri_cuda_copy(tri_cuda_device *device, tri_copy_direction direction, void *to,
                             const void *from, size_t size, tritium_error *error) {
    CUstream stream = device->stream;
    const CUdeviceptr target = (uintptr_t)to, source = (uintptr_t)from;
    if (size == 0) return TRITIUM_OK;
    if (direction == TRI_COPY_IN)
        return check(device, IN_CONTEXT(device, cuMemcpyHtoDAsync(target, from, size, stream)),
                     "copy to the GPU", error);
    if (direction == TRI_COPY_OUT)
        return check(device, IN_CONTEXT(device, cuMemcpyDtoHAsync(to, source, size, stream)),
                     "copy from the GPU", error);
    return check(device, IN_CONTEXT(device, cuMemcpyDtoDAsync(target, source, size, stream)),
                 "copy within the GPU", error);
}

tritium_status tri_cuda_fill(tri_cuda_device *device, void *memory, uint8_t byte, size_t size,
                             tritium_error *error) {
    if (size == 0) return TRITIUM_OK;
    return check(device,
                 IN_CONTEXT(device, cuMemsetD8Async((uintptr_t)memory, byte, size, device->stream)),
                 "clear GPU memory", error);
}

// ---- Running. The driver copies a kernel's argument before it returns ----

static CUDA_KERNEL_NODE_PARAMS parameters_of(const tri_cuda_device *device,
                                             const tri_cuda_launch *launch, void *arguments[1]) {
    arguments[0] = (void *)launch->argument;
    return (CUDA_KERNEL_NODE_PARAMS){.func = device->kernels[launch->kernel],
                                     .gridDimX = (unsigned)launch->grid.x,
                                     .gridDimY = (unsigned)launch->grid.y,
                                     .gridDimZ = (unsigned)launch->grid.z,
                                     .blockDimX = (unsigned)launch->grid.threads,
                                     .blockDimY = 1,
                                     .blockDimZ = 1,
                                     .sharedMemBytes = (unsigned)launch->grid.shared,
                                     .kernelParams = arguments};
}

tritium_status tri_cuda_start(tri_cuda_device *device, const tri_cuda_launch *launches,
                              size_t count, tritium_error *error) {
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++) {
        void *arguments[1];
        const CUDA_KERNEL_NODE_PARAMS p = parameters_of(device, &launches[i], arguments);
        result = IN_CONTEXT(device, cuLaunchKernel(p.func, p.gridDimX, p.gridDimY, p.gridDimZ,
                                                   p.blockDimX, 1, 1, p.sharedMemBytes,
                                                   device->stream, arguments, NULL));
    }
    return check(device, result, "launch a kernel", error);
}

// Each node depends on the one before it.
tritium_status tri_cuda_graph_create(tri_cuda_device *device, const tri_cuda_launch *launches,
                                     size_t count, tri_cuda_graph **graph, tritium_error *error) {
    CUgraph chain = NULL;
    CUgraphNode node = NULL;
    CUresult result = IN_CONTEXT(device, cuGraphCreate(&chain, 0));
    for (size_t i = 0; i < count && result == CUDA_SUCCESS; i++) {
        void *arguments[1];
        const CUDA_KERNEL_NODE_PARAMS p = parameters_of(device, &launches[i], arguments);
        CUgraphNode previous = node;
        result = IN_CONTEXT(
            device, cuGraphAddKernelNode(&node, chain, i > 0 ? &previous : NULL, i > 0, &p));
    }
    if (result == CUDA_SUCCESS)
        result = IN_CONTEXT(device, cuGraphInstantiateWithFlags(graph, chain, 0));
    if (result != CUDA_SUCCESS) *graph = NULL;
    if (chain) (void)IN_CONTEXT(device, cuGraphDestroy(chain));
    return check(device, result, "make a graph", error);
}

tritium_status tri_cuda_graph_start(tri_cuda_device *device, tri_cuda_graph *graph,
                                    tritium_error *error) {
    return check(device, IN_CONTEXT(device, cuGraphLaunch(graph, device->stream)), "launch a graph",
                 error);
}

void tri_cuda_graph_destroy(tri_cuda_device *device, tri_cuda_graph *graph) {
    if (graph) (void)IN_CONTEXT(device, cuGraphExecDestroy(graph));
}

tritium_status tri_cuda_wait(tri_cuda_device *device, tritium_status status, tritium_error *error) {
    const CUresult result = IN_CONTEXT(device, cuStreamSynchronize(device->stream));
    return status != TRITIUM_OK ? status : check(device, result, "finish its work", error);
}
