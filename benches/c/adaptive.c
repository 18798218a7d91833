/* Minimal adaptive routing on a mesh.

   The packets under way lie in one array in order of id, which is also their order of
   priority, so one pass per step is enough: the first to ask for a link gets it. The
   pass has no unpredictable branch. Queue lengths are kept for two steps, because a
   packet sees its neighbours as they were one step ago.

   `adaptive INPUT [OUTPUT]` routes one packet from each processor, and they stay where
   they arrive. `adaptive TRACE --side N` takes packets as they are born, and they leave. */
#include "common.h"

enum { EAST, WEST, SOUTH, NORTH };

typedef struct {
    int32_t at, id;      /* at: index into the bordered grid */
    int16_t east, south; /* hops still to go; negative for west and north */
} Packet;

typedef struct {
    int steps, max_queue;
    int64_t hops, latency_sum;
    double seconds;
} Figures;

static inline int cell(int node, int n) { return (node / n + 1) * (n + 2) + node % n + 1; }

/* `delivered` gets the id of the packet at each processor. Without it, packets leave. */
static inline __attribute__((always_inline)) Figures simulate(Trace trace, int n, int32_t *delivered) {
    double start = now();
    int width = n + 2, cells = width * width;
    Packet *packets = allocate(trace.count, sizeof *packets);
    uint16_t *queue = allocate(cells, sizeof *queue);
    uint16_t *seen = allocate(cells, sizeof *seen);
    uint16_t *parked = allocate(cells, sizeof *parked); /* delivered packets */
    uint8_t *taken = allocate(cells, sizeof *taken);    /* a bit per link */
    int moving = 0, next = 0, steps = 0;
    uint16_t max_queue = 0;
    int64_t hops = 0, latency_sum = 0;

    const int offset[] = {1, -1, width, -width}, eastward[] = {1, -1, 0, 0}, southward[] = {0, 0, 1, -1};
    for (;; steps++) {
        for (; next < trace.count && trace.trips[next].born <= steps; next++) {
            int src = trace.trips[next].src, goal = trace.trips[next].dest, at = cell(src, n);
            if (goal != src)
                packets[moving++] = (Packet){at, next, goal % n - src % n, goal / n - src / n}, queue[at]++;
            else if (delivered)
                delivered[goal] = next, parked[at]++, queue[at]++;
        }
        for (int i = 0; i < cells; i++) max_queue = MAX(max_queue, queue[i]);
        require(max_queue < 65000, "a queue is too long");
        if (!moving && next == trace.count) break;

        memset(taken, 0, cells);
        int kept = 0;
        for (int i = 0; i < moving; i++) {
            Packet p = packets[i];
            int across = EAST + ((unsigned)p.east >> 31), along = SOUTH + ((unsigned)p.south >> 31);
            bool shorter = seen[p.at + offset[across]] <= seen[p.at + offset[along]];
            int link = along + ((across - along) & -((p.south == 0) | ((p.east != 0) & shorter)));
            int wins = ~taken[p.at] >> link & 1;
            taken[p.at] |= 1 << link;
            p.at += offset[link] & -wins;
            p.east -= eastward[link] & -wins;
            p.south -= southward[link] & -wins;
            hops += wins;
            if (p.east | p.south)
                packets[kept++] = p;
            else if (delivered)
                delivered[trace.trips[p.id].dest] = p.id, parked[p.at]++;
            else
                latency_sum += steps + 1 - trace.trips[p.id].born;
        }
        moving = kept;
        uint16_t *spare = seen;
        seen = queue, queue = memcpy(spare, parked, cells * sizeof *parked);
        for (int i = 0; i < moving; i++) queue[packets[i].at]++;
    }
    return (Figures){steps, max_queue, hops, latency_sum, now() - start};
}

int main(int argc, char **argv) {
    Figures figures;
    if (argc == 4 && !strcmp(argv[2], "--side")) {
        int n = parse_int(argv[3]);
        require(1 <= n && n <= 4096, "the side is out of range");
        figures = simulate(read_trace(argv[1], n * n), n, NULL);
        printf("{\"latency_sum\": %" PRId64, figures.latency_sum);
    } else {
        Job job = read_job(argc, argv, 0, INT32_MAX, false);
        require_indices(job);
        Trace trace = {allocate(job.count, sizeof(Trip)), job.count};
        for (int i = 0; i < job.count; i++) trace.trips[i] = (Trip){i, job.values[i], 0};
        int32_t *delivered = allocate(job.count, sizeof *delivered);
        figures = simulate(trace, mesh_side(job.count), delivered);
        write_if_permutation(job, delivered);
        printf("{\"max_queue\": %d", figures.max_queue);
    }
    printf(", \"steps\": %d, \"hops\": %" PRId64 ", \"seconds\": %.6f}\n", figures.steps, figures.hops, figures.seconds);
}
