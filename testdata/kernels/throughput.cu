// Two kernels that are bound by the register file, for the model's what-if settings.

// A 128 by 128 tile of C for each block of 256 threads, and 8 by 8 of that for each thread.
extern "C" __global__ void __launch_bounds__(256) sgemm(const float4 *a, const float4 *b, float *c, int steps) {
    __shared__ float4 a_tile[8][32], b_tile[8][32];
    const int thread = threadIdx.x, row = thread / 16, column = thread % 16;
    float sums[8][8] = {};
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        a_tile[thread / 32][thread % 32] = a[(blockIdx.y * steps + step) * 256 + thread];
        b_tile[thread / 32][thread % 32] = b[(blockIdx.x * steps + step) * 256 + thread];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 8; k++) {
            const float4 left[] = {a_tile[k][row], a_tile[k][row + 16]};
            const float4 right[] = {b_tile[k][column], b_tile[k][column + 16]};
            for (int i = 0; i < 8; i++)
                for (int j = 0; j < 8; j++) sums[i][j] += ((const float *)left)[i] * ((const float *)right)[j];
        }
        __syncthreads();
    }
    for (int i = 0; i < 64; i++) c[i * 256 + thread] = sums[i / 8][i % 8];
}

// Each multiply-add has three different sources, so nothing can be reused.
extern "C" __global__ void peak_flops(float *data, int steps) {
    float values[12];
    for (int i = 0; i < 12; i++) values[i] = data[i * 32 + threadIdx.x];
#pragma unroll 1
    for (int step = 0; step < steps; step++)
#pragma unroll
        for (int i = 0; i < 96; i++) values[i % 12] += values[(i + 1) % 12] * values[(i + 2) % 12];
    for (int i = 0; i < 12; i++) data[i * 32 + threadIdx.x] = values[i];
}
