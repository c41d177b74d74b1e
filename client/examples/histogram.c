/*
 * Runs one operator: counts the pixels of a grey ramp into four bins.
 *
 *     cc histogram.c $(pkg-config --cflags --libs acld)
 */
#include <acld/acld.h>
#include <stdio.h>

static acld_status print_histogram(acld_client *client)
{
    acld_tensor *image, *counts = NULL;
    acld_status status = acld_tensor_create(client, ACLD_U8, 2, (size_t[]){480, 640}, &image);
    if (status != ACLD_OK)
        return status;
    uint8_t *pixels = acld_tensor_data(image);
    for (size_t i = 0; i < acld_tensor_bytes(image); i++)
        pixels[i] = (uint8_t)(i % 640 / 4);

    status = acld_run(client, "histogram bins=4", &image, 1, &counts, 1);
    for (int bin = 0; status == ACLD_OK && bin < 4; bin++)
        printf("%u\n", ((const uint32_t *)acld_tensor_data(counts))[bin]);
    return status;
}

int main(void)
{
    acld_client *client;
    const int failed = acld_connect(NULL, &client) || print_histogram(client);
    if (failed)
        fprintf(stderr, "%s\n", acld_message(client));
    acld_disconnect(client);
    return failed;
}
