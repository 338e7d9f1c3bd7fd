// Work on whole rows of activations: the embedding, and all that precedes a product. The grid is
// [tokens][stretches], and each thread has four neighbouring values of its block's stretch.
#pragma once

#include "backend/cuda/kernels/common.cuh"

typedef struct row_shared {
    uint64_t peaks[TRI_CUDA_ROW_THREADS / WARP];
    double wide_factor;
    float total;
} row_shared;

DEVICE row_shared *row_totals(void) {
    return (row_shared *)shared_memory();
}

// Two quads or four doubles for each thread.
DEVICE void *row_values(void) {
    return shared_memory() + TRI_CUDA_ROW_SHARED;
}

DEVICE unsigned stretch_size(void) {
    return 4 * blockDim.x;
}

DEVICE unsigned own_column(unsigned stretch) {
    return stretch * stretch_size() + 4 * threadIdx.x;
}

// Zeros past the row's end.
DEVICE quad load_quad(const float *row, unsigned col, unsigned width) {
    quad x;
    UNROLLED (unsigned j = 0; j < 4; j++) x.v[j] = col + j < width ? row[col + j] : 0;
    return x;
}

DEVICE void store_quad(float *row, unsigned col, unsigned width, quad x) {
    UNROLLED (unsigned j = 0; j < 4; j++) {
        if (col + j < width) row[col + j] = x.v[j];
    }
}

DEVICE quad times(quad x, quad y) {
    UNROLLED (unsigned j = 0; j < 4; j++) x.v[j] *= y.v[j];
    return x;
}

DEVICE quad scaled(quad x, float factor) {
    UNROLLED (unsigned j = 0; j < 4; j++) x.v[j] *= factor;
    return x;
}

DEVICE quad dense_quad(const tri_cuda_matrix *matrix, unsigned row, unsigned col, unsigned width) {
    quad x;
    UNROLLED (unsigned j = 0; j < 4; j++) {
        x.v[j] = col + j < width ? dense_at(matrix, (size_t)row * width + col + j) : 0;
    }
    return x;
}

// ---- The rotation ----

// The values of the thread whose index differs in one bit.
DEVICE quad exchange(quad own, unsigned bit) {
    quad other;
    if (bit < WARP) {
        UNROLLED (unsigned j = 0; j < 4; j++) other.v[j] = shuffle_float(own.v[j], bit);
        return other;
    }
    quad *all = (quad *)row_values();
    all[threadIdx.x] = own;
    barrier();
    other = all[threadIdx.x ^ bit];
    barrier();
    return other;
}

// A stretch is made of whole blocks.
DEVICE quad hadamard(quad x, unsigned block) {
    const float a = x.v[0] + x.v[1], b = x.v[0] - x.v[1], c = x.v[2] + x.v[3], d = x.v[2] - x.v[3];
    quad z = {{a + c, b + d, a - c, b - d}};
    for (unsigned bit = 1; bit < block / 4; bit *= 2) {
        const quad other = exchange(z, bit);
        UNROLLED (unsigned j = 0; j < 4; j++) {
            z.v[j] = other.v[j] + (threadIdx.x & bit ? -z.v[j] : z.v[j]);
        }
    }
    return scaled(z, 1 / sqrtf((float)block));
}

// ---- The embedding ----

DEVICE quad ternary_quad(const tri_cuda_embedding *a, unsigned row, unsigned col) {
    quad x = {{0}};
    if (col >= a->width) return x;
    const tri_beat beat =
        ((const tri_beat *)a->table.weights)[(size_t)row * a->beats + col / TRI_BEAT_COLS];
    float scale = a->table.scale;
    if (a->group)
        scale = widen_f16(
            a->table.scales[scale_index(ceil_div(a->width, a->group), row, col / a->group)]);
    UNROLLED (unsigned j = 0; j < 4; j++) {
        const unsigned bit = col % TRI_BEAT_COLS + j;
        x.v[j] = (float)((int)(beat.pos >> bit & 1) - (int)(beat.neg >> bit & 1)) * scale;
    }
    return x;
}

DEVICE void find_angles(const tri_cuda_embedding *a, unsigned position) {
    float *cosines = a->angles + (size_t)blockIdx.y * 2 * a->pairs, *sines = cosines + a->pairs;
    for (unsigned j = threadIdx.x; j < a->pairs; j += blockDim.x) {
        double sine, cosine;
        tri_sincos((float)position * a->frequencies[j], &sine, &cosine);
        cosines[j] = (float)(cosine * a->amplitude);
        sines[j] = (float)(sine * a->amplitude);
    }
}

DEVICE void embed(const tri_cuda_embedding *a) {
    const tri_cuda_place place = a->places[blockIdx.y];
    const unsigned col = own_column(blockIdx.x);
    quad x = a->beats ? ternary_quad(a, place.token, col)
                      : dense_quad(&a->table, place.token, col, a->width);
    if (a->signs) x = times(hadamard(x, a->block), load_quad(a->signs, col, a->width));
    store_quad(a->table.values + (size_t)blockIdx.y * a->width, col, a->width, x);
    if (blockIdx.x == 0) find_angles(a, place.position);
    if (col == 0 && blockIdx.y == 0) *a->status = TRI_CUDA_NO_FAULT;
}

// A thread moves one column, so no row is overwritten before it has been read.
DEVICE void keep_rows(const tri_cuda_kept_rows *a) {
    const unsigned col = blockIdx.x * blockDim.x + threadIdx.x;
    if (col >= a->width) return;
    for (size_t i = 0; i < a->count; i++)
        a->x[i * a->width + col] = a->x[(size_t)a->from[i] * a->width + col];
}

// ---- A projection's input ----

// What multiplies x in each of the norms, before its gain; only the first `count` are applied.
typedef struct norms {
    unsigned count;
    float first, second;
} norms;

DEVICE float activate(float gate, uint32_t activation) {
    const float rectified = gate < 0 ? 0 : gate; // a NaN comes through
    if (activation == TRI_CUDA_RELU2) return rectified * rectified;
    return damped(activation == TRI_CUDA_SILU ? gate : 1, gate);
}

DEVICE quad normalised(const tri_cuda_preparation *a, norms applied, unsigned stretch) {
    const size_t row = (size_t)blockIdx.y * a->width;
    const unsigned col = own_column(stretch);
    quad x = load_quad(a->x + row, col, a->width);
    if (a->gate) {
        const quad gate = load_quad(a->gate + row, col, a->width);
        UNROLLED (unsigned j = 0; j < 4; j++) x.v[j] *= activate(gate.v[j], a->activation);
    }
    if (applied.count > 0)
        x = times(scaled(x, applied.first), load_quad(a->gains[0], col, a->width));
    if (applied.count > 1)
        x = times(scaled(x, applied.second), load_quad(a->gains[1], col, a->width));
    return x;
}

// sum16 of the normalised row with a row of `matrix`, or with itself. The order of a partial sum
// is fixed, so all the threads fetch the operands, and 16 of them add.
DEVICE float row_dot(const tri_cuda_preparation *a, norms applied, const tri_cuda_matrix *matrix,
                     unsigned row) {
    quad *left = (quad *)row_values(), *right = left + blockDim.x;
    float partial = 0;
    UNROLLED_BY (1, unsigned stretch = 0; stretch < a->stretches; stretch++) {
        const quad x = normalised(a, applied, stretch);
        left[threadIdx.x] = matrix ? dense_quad(matrix, row, own_column(stretch), a->width) : x;
        right[threadIdx.x] = x;
        barrier();
        const unsigned count = least(a->width - stretch * stretch_size(), stretch_size());
        if (threadIdx.x < PARTIALS) {
            UNROLLED_BY (16, unsigned i = threadIdx.x; i < count; i += PARTIALS) {
                partial = fmaf(((const float *)left)[i], ((const float *)right)[i], partial);
            }
        }
        barrier();
    }
    if (threadIdx.x < WARP) partial = sum16_total(partial);
    if (threadIdx.x == 0) row_totals()->total = partial;
    barrier();
    return row_totals()->total;
}

DEVICE uint32_t largest_of(quad z, const tri_cuda_fault_site *site) {
    const uint32_t largest = most(most(magnitude(z.v[0]), magnitude(z.v[1])),
                                  most(magnitude(z.v[2]), magnitude(z.v[3])));
    if (!is_finite(__uint_as_float(largest))) report(site, TRI_CUDA_NOT_FINITE);
    return largest;
}

DEVICE uint32_t block_max(uint32_t value) {
    const unsigned lane = threadIdx.x % WARP;
    value = warp_max(value, WARP);
    if (lane == 0) row_totals()->peaks[threadIdx.x / WARP] = value;
    barrier();
    return warp_max(lane < blockDim.x / WARP ? (uint32_t)row_totals()->peaks[lane] : 0, WARP);
}

DEVICE unsigned code_stride(unsigned width) {
    return ceil_div(width, TRI_BEAT_COLS) * TRI_BEAT_COLS;
}

DEVICE void store_codes(int8_t *codes, unsigned width, quad units) {
    const unsigned col = own_column(blockIdx.x);
    if (col >= code_stride(width)) return;
    codes += (size_t)blockIdx.y * code_stride(width);
    UNROLLED (unsigned j = 0; j < 4; j++) codes[TRI_CUDA_CODE_INDEX(col + j)] = code_of(units.v[j]);
}

DEVICE void quantise_groups(const tri_cuda_preparation *a, quad z) {
    const unsigned col = own_column(blockIdx.x);
    const float peak = group_peak(warp_max(largest_of(z, &a->site), a->group / 4));
    const size_t group = (size_t)blockIdx.y * ceil_div(a->width, a->group) + col / a->group;
    const bool leads = col % a->group == 0 && col < a->width;
    quad units = scaled(z, 127 / peak);
    store_codes(a->codes, a->width, units);
    if (leads) a->scales[group] = peak / 127;
    if (!a->low_codes) return;
    UNROLLED (unsigned j = 0; j < 4; j++) units.v[j] -= rintf(units.v[j]);
    store_codes(a->low_codes, a->width, scaled(units, TRI_CUDA_LOW_CODE_UNITS));
    if (leads) a->low_scales[group] = peak / 127 / TRI_CUDA_LOW_CODE_UNITS;
}

DEVICE void quantise_whole(const tri_cuda_preparation *a, quad z, uint32_t largest, float r) {
    const float m = fmaxf(__uint_as_float(block_max(largest)), 1e-5F * r);
    store_codes(a->codes, a->width, scaled(z, 127 / m));
    if (own_column(blockIdx.x) == 0) a->scales[blockIdx.y] = m / (127 * r);
}

DEVICE void multiply_fused_row(const tri_cuda_preparation *a, norms applied) {
    const tri_cuda_matrix *matrix = a->fused;
    unsigned row = blockIdx.x - a->stretches;
    for (; row >= matrix->rows; matrix++) row -= matrix->rows;
    const float y = row_dot(a, applied, matrix, row);
    if (threadIdx.x == 0) matrix->values[(size_t)blockIdx.y * matrix->rows + row] = y;
}

// Each block computes the norms of the whole row for itself, which is faster than another launch.
DEVICE void prepare(const tri_cuda_preparation *a) {
    norms applied = {0, 1, 1};
    float r = 1;
    UNROLLED_BY (1, ; applied.count < 2 && a->gains[applied.count]; applied.count++) {
        r = rms(row_dot(a, applied, NULL, 0), a->width, a->eps[applied.count], &a->site);
        applied.second = 1 / r;
        if (applied.count == 0) applied.first = 1 / r;
    }
    if (blockIdx.x >= a->stretches) {
        multiply_fused_row(a, applied);
        return;
    }
    if (a->folds) applied.second = 1;
    if (a->folds && applied.count == 1) applied.first = 1;

    // With one scale, the peak is the whole row's.
    const bool whole = a->codes && !a->group;
    const unsigned end = whole ? a->stretches : blockIdx.x + 1;
    quad own = {{0}};
    uint32_t largest = 0;
    UNROLLED_BY (1, unsigned stretch = whole ? 0 : blockIdx.x; stretch < end; stretch++) {
        quad z = normalised(a, applied, stretch);
        if (a->signs)
            z = hadamard(times(z, load_quad(a->signs, own_column(stretch), a->width)), a->block);
        if (whole) largest = most(largest, largest_of(z, &a->site));
        if (stretch == blockIdx.x) own = z;
    }
    if (whole)
        quantise_whole(a, own, largest, a->folds ? r : 1);
    else if (a->codes)
        quantise_groups(a, own);
    else
        store_quad(a->values + (size_t)blockIdx.y * a->width, own_column(blockIdx.x), a->width,
                   own);
}

// ---- `intmlp`, with one block for a token. Most GPUs are slow in f64, so little is done twice
// ----

DEVICE uint64_t shuffle_wide(uint64_t value, unsigned distance) {
    const uint64_t high = shuffle_xor((uint32_t)(value >> 32), distance);
    return high << 32 | shuffle_xor((uint32_t)value, distance);
}

DEVICE uint64_t warp_max_wide(uint64_t value) {
    const uint32_t high = warp_max((uint32_t)(value >> 32), WARP);
    return (uint64_t)high << 32 | warp_max(value >> 32 == high ? (uint32_t)value : 0, WARP);
}

// The product fits an i64, so its conversion is the one rounding.
DEVICE double gated_sum(const tri_cuda_intmlp *a, unsigned col) {
    const size_t at = (size_t)blockIdx.y * a->width + col;
    const int64_t gate = a->gate[at] > 0 ? a->gate[at] : 0;
    return (double)(gate * gate * a->up[at]);
}

// By the first warp, which has the partial sums. Returns what turns z into codes.
DEVICE double intmlp_factor(const tri_cuda_intmlp *a, double squares, float input_scale) {
    UNROLLED (unsigned distance = PARTIALS / 2; distance > 0; distance /= 2) {
        const uint64_t other = shuffle_wide((uint64_t)__double_as_longlong(squares), distance);
        squares += __longlong_as_double((long long)other);
    }
    const uint64_t peak =
        warp_max_wide(threadIdx.x < blockDim.x / WARP ? row_totals()->peaks[threadIdx.x] : 0);
    if (threadIdx.x > 0) return 0;
    const double gate_scale = input_scale * a->gate_scale;
    const double k = (gate_scale * gate_scale) * (input_scale * a->up_scale);
    const double r = sqrt((k * k) * (squares / a->width) + a->eps) / k;
    const double m = fmax(__longlong_as_double((long long)peak), 1e-5 * r);
    const float next_scale = (float)(m / (127 * r));
    if (!(fabs(r) < INFINITY && is_finite(next_scale))) report(&a->site, TRI_CUDA_NOT_FINITE);
    a->scales[blockIdx.y] = next_scale;
    return 127 / m;
}

DEVICE void prepare_intmlp(const tri_cuda_intmlp *a) {
    double *staged = (double *)row_values();
    const float input_scale = threadIdx.x == 0 ? a->scales[blockIdx.y] : 0;
    double squares = 0;
    uint64_t peak = 0;
    UNROLLED_BY (1, unsigned first = 0; first < a->width; first += stretch_size()) {
        const unsigned count = least(a->width - first, stretch_size());
        UNROLLED (unsigned j = 0; j < 4; j++) {
            const unsigned i = j * blockDim.x + threadIdx.x;
            if (i >= count) continue;
            staged[i] = gated_sum(a, first + i);
            const uint64_t z = (uint64_t)__double_as_longlong(staged[i] * a->gain[first + i]);
            if ((z & INT64_MAX) > peak) peak = z & INT64_MAX;
        }
        barrier();
        if (threadIdx.x < PARTIALS) {
            UNROLLED_BY (16, unsigned i = threadIdx.x; i < count; i += PARTIALS) {
                squares = fma(staged[i], staged[i], squares);
            }
        }
        barrier();
    }
    peak = warp_max_wide(peak);
    if (threadIdx.x % WARP == 0) row_totals()->peaks[threadIdx.x / WARP] = peak;
    barrier();
    if (threadIdx.x < WARP) {
        const double factor = intmlp_factor(a, squares, input_scale);
        if (threadIdx.x == 0) row_totals()->wide_factor = factor;
    }
    barrier();

    const double factor = row_totals()->wide_factor;
    int8_t *codes = a->codes + (size_t)blockIdx.y * code_stride(a->width);
    UNROLLED_BY (4, unsigned col = threadIdx.x; col < code_stride(a->width); col += blockDim.x) {
        const double z = col < a->width ? gated_sum(a, col) * a->gain[col] : 0;
        codes[TRI_CUDA_CODE_INDEX(col)] = (int8_t)__double2int_rn(z * factor);
    }
}
