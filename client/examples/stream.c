/*
 * Finds the edges in a stream of raw RGB frames, with two in flight: while the daemon works on one,
 * this program writes the one before and reads the one after.
 *
 *     ffmpeg -i in.mp4 -f rawvideo -pix_fmt rgb24 -s 1280x720 - | stream 1280 720 |
 *         ffmpeg -f rawvideo -pix_fmt gray -s 1280x720 -i - edges.mp4
 */
#include <acld/acld.h>
#include <stdio.h>
#include <stdlib.h>

struct frame {
    acld_tensor *rgb, *edges;
    acld_job *job;
};

static acld_status make_plan(acld_client *client, size_t width, size_t height, acld_plan **plan)
{
    acld_graph *graph;
    acld_status status = acld_graph_create(client, &graph);
    if (status != ACLD_OK)
        return status;
    acld_graph_input(graph, "rgb", ACLD_U8, 3, (size_t[]){height, width, 3});
    acld_graph_node(graph, "color_convert from=rgb to=gray", "rgb", "grey");
    acld_graph_node(graph, "gaussian_blur size=5", "grey", "smooth");
    acld_graph_node(graph, "sobel", "smooth", "dx dy");
    acld_graph_node(graph, "magnitude norm=l1", "dx dy", "strength");
    acld_graph_node(graph, "threshold value=100", "strength", "edges");
    acld_graph_output(graph, "edges");
    status = acld_plan_create(graph, plan);
    acld_graph_destroy(graph);
    return status;
}

static acld_status process(acld_plan *plan)
{
    struct frame frames[2] = {{0}};
    acld_status status = ACLD_OK;
    for (int i = 0; i < 2 && status == ACLD_OK; i++)
        status = acld_plan_make_input(plan, 0, &frames[i].rgb);

    for (int turn = 0, has_more = 1; has_more && status == ACLD_OK; turn = !turn) {
        struct frame *next = &frames[turn], *last = &frames[!turn];
        has_more = fread(acld_tensor_data(next->rgb), acld_tensor_bytes(next->rgb), 1, stdin) == 1;
        if (has_more)
            status = acld_plan_submit(plan, &next->rgb, 1, &next->edges, 1, &next->job);
        if (status == ACLD_OK && last->job && (status = acld_wait(last->job, -1)) == ACLD_OK)
            fwrite(acld_tensor_data(last->edges), acld_tensor_bytes(last->edges), 1, stdout);
    }
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: stream WIDTH HEIGHT <rgb >grey\n", stderr);
        return 2;
    }
    acld_client *client;
    acld_plan *plan;
    const int failed =
        acld_connect(NULL, &client) ||
        make_plan(client, strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10), &plan) ||
        process(plan);
    if (failed)
        fprintf(stderr, "%s\n", acld_message(client));
    acld_disconnect(client);
    return failed || fflush(stdout) != 0 || ferror(stdout);
}
