/* variants/cyclic.mesh, one byte per cell, inside a border of a colour that no cell follows. */
#include "common.h"

enum { COLOURS = 12, BORDER = 255, LINE = 64 };

static inline void step_row(uint8_t *restrict out, const uint8_t *row, int stride, int n) {
    for (int c = 0; c < n; c++) {
        uint8_t following = row[c] == COLOURS - 1 ? 0 : row[c] + 1;
        bool eaten = (row[c - 1] == following) | (row[c + 1] == following) | (row[c - stride] == following) |
                     (row[c + stride] == following);
        out[c] = eaten ? following : row[c];
    }
}

int main(int argc, char **argv) {
    Job job = read_job(argc, argv, 0, COLOURS - 1, false);
    int n = mesh_side(job.count), stride = (n / LINE + 1) * LINE;

    double start = now();
    uint8_t *grid[2];
    for (int k = 0; k < 2; k++)
        grid[k] = (uint8_t *)memset(allocate(n + 2, stride), BORDER, (size_t)(n + 2) * stride) + stride;
    for (int r = 0; r < n; r++)
        for (int c = 0; c < n; c++) grid[0][r * stride + c] = job.values[r * n + c];
#pragma omp parallel if (n >= 256)
    for (int step = 0; step < n; step++) {
#pragma omp for schedule(static)
        for (int r = 0; r < n; r++) step_row(grid[~step & 1] + r * stride, grid[step & 1] + r * stride, stride, n);
    }
    for (int r = 0; r < n; r++)
        for (int c = 0; c < n; c++) job.values[r * n + c] = grid[n & 1][r * stride + c];
    double seconds = now() - start;

    write_result(job, job.values);
    printf("{\"steps\": %d, \"seconds\": %.6f}\n", n, seconds);
}
