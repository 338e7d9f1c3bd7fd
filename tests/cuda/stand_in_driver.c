// The driver's functions, against cuda.h's own declarations. Device memory starts as garbage and
// ends at a page that faults, so a kernel that reads or writes past a buffer crashes the test.
#include <cuda.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/size.h"
#include "stand_in.h"

enum { FATBIN_MAGIC_BYTES = 4, MAX_BLOCK_THREADS = 1024 };

stand_in_state stand_in;
static _Thread_local unsigned context_depth;

// Kept just below each allocation.
typedef struct region {
    void *start;
    size_t size;
} region;

static struct CUfunc_st {
    const char *name;
    stand_in_kernel *kernel;
} functions[] = {{"tri_multiply_beats", tri_multiply_beats},
                 {"tri_multiply_tiles", tri_multiply_tiles}};

// Takes cuMemAlloc_v2 for cuMemAlloc.
static bool must_fail(const char *function) {
    return stand_in.failing && strncmp(function, stand_in.failing, strlen(stand_in.failing)) == 0;
}

#define BEGIN(failure)                                             \
    do {                                                           \
        if (context_depth != 1) return CUDA_ERROR_INVALID_CONTEXT; \
        if (must_fail(__func__)) return failure;                   \
    } while (0)

static char *host_address(CUdeviceptr address) {
    return (char *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

CUresult cuInit(unsigned Flags) {
    if (Flags != 0) return CUDA_ERROR_INVALID_VALUE;
    return must_fail(__func__) ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **pStr) {
    *pStr = error == CUDA_ERROR_NO_DEVICE ? "no device" : "the stand-in refused";
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return ordinal == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev) {
    snprintf(name, (size_t)len, "stand-in %d (emulated, not a GPU)", dev);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev) {
    if (dev != 0 || must_fail(__func__)) return CUDA_ERROR_INVALID_DEVICE;
    *pctx = (CUcontext)&stand_in;
    stand_in.held++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev) {
    stand_in.held -= dev == 0;
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
    if (ctx != (CUcontext)&stand_in) return CUDA_ERROR_INVALID_CONTEXT;
    context_depth++;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *pctx) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    context_depth--;
    *pctx = (CUcontext)&stand_in;
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    BEGIN(CUDA_ERROR_NO_BINARY_FOR_GPU);
    if (memcmp(image, "\x50\xED\x55\xBA", FATBIN_MAGIC_BYTES) != 0) return CUDA_ERROR_INVALID_IMAGE;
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
    for (size_t i = 0; i < TRI_COUNT(functions); i++) {
        if (strcmp(functions[i].name, name) != 0 || !memmem(hmod, size, name, strlen(name) + 1))
            continue;
        *hfunc = &functions[i];
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize) {
    BEGIN(CUDA_ERROR_OUT_OF_MEMORY);
    if (bytesize == 0) return CUDA_ERROR_INVALID_VALUE;
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    const size_t size = tri_round_up(bytesize, TRI_CUDA_ALIGNMENT);
    const size_t usable = tri_round_up(sizeof(region) + size, page);
    char *start = mmap(NULL, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED || mprotect(start, usable, PROT_READ | PROT_WRITE) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    memset(start, 0xA5, usable);
    char *memory = start + usable - size;
    memcpy(memory - sizeof(region), &(region){start, usable + page}, sizeof(region));
    *dptr = (uintptr_t)memory;
    stand_in.held++;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    region mapped;
    memcpy(&mapped, host_address(dptr) - sizeof mapped, sizeof mapped);
    stand_in.held -= munmap(mapped.start, mapped.size) == 0;
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount) {
    BEGIN(CUDA_ERROR_UNKNOWN);
    memcpy(host_address(dstDevice), srcHost, ByteCount);
    stand_in.uploaded_bytes += ByteCount;
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount) {
    BEGIN(CUDA_ERROR_LAUNCH_FAILED);
    memcpy(dstHost, host_address(srcDevice), ByteCount);
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra) {
    BEGIN(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
    if (gridDimX == 0 || blockDimX > MAX_BLOCK_THREADS ||
        gridDimY * gridDimZ * blockDimY * blockDimZ != 1 || sharedMemBytes != 0 || hStream || extra)
        return CUDA_ERROR_INVALID_VALUE;
    return stand_in_run(f->kernel, gridDimX, blockDimX, *(tri_cuda_product *)kernelParams[0])
               ? CUDA_SUCCESS
               : CUDA_ERROR_LAUNCH_FAILED;
}
