/* variants/heat.mesh. A missing neighbour is the cell itself, so a boundary row is its own neighbour. */
#include "common.h"

static inline double spread(double self, double planes, double rows, double west, double east) {
    return 0.25 * self + 0.125 * (planes + rows + (east + west));
}

static inline void step_row(double *restrict out, const double *row, const double *below, const double *above,
                            const double *north, const double *south, int n) {
    out[0] = spread(row[0], above[0] + below[0], south[0] + north[0], row[0], row[1]);
    for (int c = 1; c < n - 1; c++)
        out[c] = spread(row[c], above[c] + below[c], south[c] + north[c], row[c - 1], row[c + 1]);
    int c = n - 1;
    out[c] = spread(row[c], above[c] + below[c], south[c] + north[c], row[c - 1], row[c]);
}

int main(int argc, char **argv) {
    Job job = read_job(argc, argv, 0, 1000, false);
    int n = 2;
    while (n / 2 * n * n < job.count) n += 2;
    require(n / 2 * n * n == job.count, "the line count must be n/2 * n * n");
    int planes = n / 2, steps = 2 * n;

    double start = now();
    double *grid[2] = {allocate(job.count, sizeof(double)), allocate(job.count, sizeof(double))};
    for (int i = 0; i < job.count; i++) grid[0][i] = job.values[i];
#pragma omp parallel if (n >= 32)
    for (int step = 0; step < steps; step++) {
#pragma omp for schedule(static)
        for (int line = 0; line < planes * n; line++) {
            int p = line / n, r = line % n;
            const double *row = grid[step & 1] + line * n;
            step_row(grid[~step & 1] + line * n, row, p ? row - n * n : row, p + 1 < planes ? row + n * n : row,
                     r ? row - n : row, r + 1 < n ? row + n : row, n);
        }
    }
    double seconds = now() - start;

    for (int i = 0; i < job.count; i++) job.values[i] = grid[steps & 1][i] * 1000000.0;
    write_result(job, job.values);
    printf("{\"steps\": %d, \"seconds\": %.6f}\n", steps, seconds);
}
