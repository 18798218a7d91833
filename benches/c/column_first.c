/* variants/column_first.mesh, by the method of greedy.c: packets never compete for a column link, so
   each row runs its steps independently, as two rings of link registers. */
#include "common.h"

enum { NONE = -1, EAST = 0, WEST = 1 };

static int n;
static int16_t *down, *right; /* by packet: signed hops along its column, then along its row */
static int32_t *delivered, *behind; /* behind: the next in a list of waiting packets, best first */
static int16_t *waiting_left;

static inline int shorter_way(int from, int to) {
    int ahead = to >= from ? to - from : to - from + n;
    return 2 * ahead <= n ? ahead : ahead - n;
}

static inline bool beats(int left_a, int a, int left_b, int b) { return left_a == left_b ? a < b : left_a > left_b; }

static inline void enqueue(int32_t *list, int id, int left) {
    while (*list != NONE && beats(waiting_left[*list], *list, left, id)) list = &behind[*list];
    waiting_left[id] = left, behind[id] = *list, *list = id;
}

static inline void rotate(void *ring, size_t size, int way) {
    char end[sizeof(int32_t)], *first = ring, *last = first + (n - 1) * size;
    memcpy(end, way == EAST ? last : first, size);
    memmove(first + (way == EAST ? size : 0), first + (way == EAST ? 0 : size), (n - 1) * size);
    memcpy(way == EAST ? first : last, end, size);
}

/* Simulates row r and returns the step of its last arrival. */
static int run_row(int r, int *max_queue) {
    int16_t left[2][n], parked[n], most = 1; /* left and id: the packet on each link */
    int32_t id[2][n], waiting[2][n];
    uint8_t backlog[n], busy[n];
    for (int c = 0; c < n; c++) {
        left[EAST][c] = left[WEST][c] = waiting[EAST][c] = waiting[WEST][c] = NONE;
        id[EAST][c] = id[WEST][c] = parked[c] = backlog[c] = 0;
    }
    int last = 0, moving = 0;
    for (int t = 0; moving || 2 * t <= n; t++) {
        for (int way = 0; way < 2; way++) rotate(left[way], sizeof **left, way), rotate(id[way], sizeof **id, way);
        int from[2] = {(r + n - t % n) % n * n, (r + t) % n * n};
        const int16_t *north = down + from[0], *south = down + from[1], time = MIN(t, n);
        for (int c = 0; c < n; c++) {
            int16_t east = left[EAST][c], west = left[WEST][c];
            int16_t load = parked[c] + (east > 0) + (west > 0) + (north[c] >= time) + (time && south[c] <= -time);
            most = MAX(most, load);
            busy[c] = backlog[c] | (east == 1) | (west == 1) | (north[c] == time) | (south[c] == -time);
            left[EAST][c] = MAX(east - 1, NONE), left[WEST][c] = MAX(west - 1, NONE);
        }
        for (uint8_t *at = busy; (at = memchr(at, 1, busy + n - at)); at++) {
            int c = at - busy;
            for (int side = 0; side < (t ? 2 : 1); side++) { /* packets leaving the column */
                int packet = from[side] + c;
                if (down[packet] != (side ? -t : t)) continue;
                parked[c]++;
                if (right[packet])
                    enqueue(&waiting[right[packet] < 0][c], packet, abs(right[packet]));
                else
                    delivered[r * n + c] = packet, last = t;
            }
            for (int way = 0; way < 2; way++) { /* deliver, then choose each link's packet */
                if (left[way][c] == 0) {
                    delivered[r * n + c] = id[way][c], last = t;
                    left[way][c] = NONE;
                    parked[c]++, moving--;
                }
                int top = waiting[way][c], rival = left[way][c];
                if (top == NONE || (rival != NONE && beats(rival, id[way][c], waiting_left[top], top))) continue;
                waiting[way][c] = behind[top];
                if (rival == NONE)
                    parked[c]--, moving++;
                else
                    enqueue(&waiting[way][c], id[way][c], rival);
                left[way][c] = waiting_left[top], id[way][c] = top;
            }
            backlog[c] = waiting[EAST][c] != NONE || waiting[WEST][c] != NONE;
        }
    }
    *max_queue = MAX(*max_queue, most);
    return last;
}

int main(int argc, char **argv) {
    Job job = read_job(argc, argv, 0, INT32_MAX, false);
    require_indices(job);
    n = mesh_side(job.count);

    double start = now();
    down = allocate(job.count, sizeof *down), right = allocate(job.count, sizeof *right);
    delivered = allocate(job.count, sizeof *delivered), behind = allocate(job.count, sizeof *behind);
    waiting_left = allocate(job.count, sizeof *waiting_left);
    int steps = 0, max_queue = 1;
    int64_t hops = 0;
#pragma omp parallel for if (n >= 64) reduction(+ : hops)
    for (int i = 0; i < job.count; i++) {
        down[i] = shorter_way(i / n, job.values[i] / n), right[i] = shorter_way(i % n, job.values[i] % n);
        hops += abs(down[i]) + abs(right[i]);
    }
#pragma omp parallel for if (n >= 64) schedule(dynamic, 16) reduction(max : steps, max_queue)
    for (int r = 0; r < n; r++) {
        int last = run_row(r, &max_queue);
        steps = MAX(steps, last);
    }
    double seconds = now() - start;

    write_if_permutation(job, delivered);
    printf("{\"steps\": %d, \"hops\": %" PRId64 ", \"max_queue\": %d, \"seconds\": %.6f}\n", steps, hops, max_queue, seconds);
}
