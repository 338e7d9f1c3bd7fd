#include "backend/cuda/device.h"

#include <cuda.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "format/w2a8.h"
#include "os/library.h"

extern const unsigned long long tri_cuda_image[]; // kernels.cu, compiled

static const char *const KERNEL_NAMES[TRI_CUDA_LAYOUTS] = {
    [TRI_CUDA_BEATS] = "tri_multiply_beats", [TRI_CUDA_TILES] = "tri_multiply_tiles"};

// cuda.h renames some of these to their current versions, such as cuMemAlloc_v2.
// clang-format off
#define DRIVER_FUNCTIONS(X) \
    X(cuInit) X(cuGetErrorString) X(cuDeviceGet) X(cuDeviceGetName) \
    X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent) X(cuCtxPopCurrent) \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel) \
    X(cuMemAlloc) X(cuMemFree) X(cuMemcpyHtoD) X(cuMemcpyDtoH)
// clang-format on
#define DECLARE(function) __typeof__(function) *(function);
#define SPELL(function) #function
#define FIND(function) \
    TRI_TRY(tri_library_find(library, SPELL(function), &device->function, error));

struct tri_cuda_device {
    DRIVER_FUNCTIONS(DECLARE)
    CUdevice id;
    CUcontext context;
    CUmodule module;
    CUfunction kernels[TRI_CUDA_LAYOUTS];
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
        device->kernels[TRI_CUDA_LAYOUTS - 1] ? TRITIUM_IO_ERROR : TRITIUM_UNSUPPORTED;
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

static tritium_status start(tri_cuda_device *device, tritium_error *error) {
    if (find_functions(device, error) != TRITIUM_OK) {
        tri_error_prefix(error, "the cuda backend needs NVIDIA's driver; install it, or use the "
                                "cpu backend");
        return TRITIUM_UNSUPPORTED;
    }
    CUresult result = device->cuInit(0);
    if (result == CUDA_SUCCESS) result = device->cuDeviceGet(&device->id, 0);
    if (result == CUDA_SUCCESS)
        result = device->cuDeviceGetName(device->name, sizeof device->name, device->id);
    TRI_TRY(check(device, result, "find a GPU", error));
    TRI_TRY(check(device, device->cuDevicePrimaryCtxRetain(&device->context, device->id),
                  "open the GPU", error));

    result = IN_CONTEXT(device, cuModuleLoadData(&device->module, tri_cuda_image));
    for (size_t i = 0; i < TRI_CUDA_LAYOUTS && result == CUDA_SUCCESS; i++)
        result = IN_CONTEXT(
            device, cuModuleGetFunction(&device->kernels[i], device->module, KERNEL_NAMES[i]));
    return check(device, result, "load the kernels", error);
}

tritium_status tri_cuda_open(tri_cuda_device **device, tritium_error *error) {
    *device = tri_alloc(1, sizeof **device);
    if (!*device) return TRI_NO_MEMORY(error, "the CUDA device");
    const tritium_status status = start(*device, error);
    if (status == TRITIUM_OK) return status;
    tri_cuda_close(*device);
    *device = NULL;
    return status;
}

void tri_cuda_close(tri_cuda_device *device) {
    if (!device) return;
    if (device->module) (void)IN_CONTEXT(device, cuModuleUnload(device->module));
    if (device->context) device->cuDevicePrimaryCtxRelease(device->id);
    free(device);
}

const char *tri_cuda_name(const tri_cuda_device *device) {
    return device->name;
}

tritium_status tri_cuda_alloc(tri_cuda_device *device, size_t size, void **memory,
                              tritium_error *error) {
    CUdeviceptr address = 0;
    const CUresult result = IN_CONTEXT(device, cuMemAlloc(&address, tri_max(size, 1)));
    *memory = (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr): never dereferenced
    return check(device, result, "allocate GPU memory", error);
}

void tri_cuda_free(tri_cuda_device *device, void *memory) {
    if (memory) (void)IN_CONTEXT(device, cuMemFree((uintptr_t)memory));
}

tritium_status tri_cuda_upload(tri_cuda_device *device, void *to, const void *from, size_t size,
                               tritium_error *error) {
    return check(device, IN_CONTEXT(device, cuMemcpyHtoD((uintptr_t)to, from, size)),
                 "copy to the GPU", error);
}

tritium_status tri_cuda_download(tri_cuda_device *device, void *to, const void *from, size_t size,
                                 tritium_error *error) {
    return check(device, IN_CONTEXT(device, cuMemcpyDtoH(to, (uintptr_t)from, size)),
                 "finish its work", error);
}

static uint64_t count_blocks(const tri_cuda_product *p) {
    return (uint64_t)tri_ceil_div(p->rows, TRI_CUDA_BLOCK_ROWS) *
           tri_ceil_div(p->tokens, TRI_CUDA_BLOCK_TOKENS);
}

static tritium_status admit(tri_cuda_layout layout, const char *name, const tri_cuda_product *p,
                            tritium_error *error) {
    if (layout == TRI_CUDA_TILES) TRI_TRY(tri_w2a8_admit(name, p->rows, p->cols, error));
    if (p->cols == 0 || p->cols > TRI_MAX_COLS || count_blocks(p) == 0 ||
        count_blocks(p) > INT32_MAX)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "tensor %s, %" PRIu32 "x%" PRIu32 ", against %" PRIu32
                        " tokens is an empty product or too large for one launch",
                        name, p->rows, p->cols, p->tokens);

    const size_t read = layout == TRI_CUDA_TILES ? p->cols : tri_round_up(p->cols, TRI_BEAT_COLS);
    if (p->stride < read ||
        ((uintptr_t)p->weights | (uintptr_t)p->codes | p->stride) % TRI_CUDA_ALIGNMENT != 0)
        return TRI_FAIL(error, TRITIUM_BAD_ARGUMENT,
                        "tensor %s needs %zu codes a token, with weights and codes aligned to %d",
                        name, read, TRI_CUDA_ALIGNMENT);
    return TRITIUM_OK;
}

tritium_status tri_cuda_multiply(tri_cuda_device *device, tri_cuda_layout layout, const char *name,
                                 tri_cuda_product product, tritium_error *error) {
    TRI_TRY(admit(layout, name, &product, error));
    void *arguments[] = {&product};
    const CUresult result = IN_CONTEXT(
        device, cuLaunchKernel(device->kernels[layout], (unsigned)count_blocks(&product), 1, 1,
                               TRI_CUDA_BLOCK_THREADS, 1, 1, 0, NULL, arguments, NULL));
    return check(device, result, "launch a kernel", error);
}
