/* variants/block_snake.mesh. Each block runs its steps in cache, with even and odd positions kept
   apart so that both kinds of step vectorise. */
#include "common.h"

enum { SIDE = 32, LENGTH = SIDE * SIDE, HALF = LENGTH / 2 };

static inline void compare_exchange(int32_t *restrict low, int32_t *restrict low_origin, int32_t *restrict high,
                                    int32_t *restrict high_origin) {
    for (int i = 0; i < HALF; i++) {
        int32_t a = low[i], b = high[i], from_a = low_origin[i], from_b = high_origin[i];
        int32_t traded = (from_a ^ from_b) & -(b < a);
        low[i] = MIN(a, b), low_origin[i] = from_a ^ traded;
        high[i] = MAX(a, b), high_origin[i] = from_b ^ traded;
    }
}

static inline int snake_node(int corner, int i, int n) {
    int r = i / SIDE, c = i % SIDE;
    return corner + r * n + (r % 2 ? SIDE - 1 - c : c);
}

static void sort_block(int32_t *values, int corner, int n) {
    _Alignas(64) int32_t key[2][HALF + 16], origin[2][HALF + 16];
    for (int i = 0; i < LENGTH; i++) key[i % 2][i / 2] = values[origin[i % 2][i / 2] = snake_node(corner, i, n)];
    key[0][HALF] = INT32_MAX, origin[0][HALF] = 0; /* partner for the last position; never swaps */
    for (int step = 0; step < LENGTH; step += 2) {
        compare_exchange(key[0], origin[0], key[1], origin[1]);
        compare_exchange(key[1], origin[1], key[0] + 1, origin[0] + 1);
    }
    for (int i = 0; i < LENGTH; i++) values[snake_node(corner, i, n)] = origin[i % 2][i / 2];
}

int main(int argc, char **argv) {
    Job job = read_job(argc, argv, INT32_MIN, INT32_MAX, false);
    int n = mesh_side(job.count), across = n / SIDE;
    require(n % SIDE == 0, "the side must be a multiple of 32");

    double start = now();
#pragma omp parallel for schedule(static)
    for (int block = 0; block < across * across; block++)
        sort_block(job.values, (block / across * n + block % across) * SIDE, n);
    double seconds = now() - start;

    write_result(job, job.values);
    printf("{\"steps\": %d, \"seconds\": %.6f}\n", LENGTH, seconds);
}
