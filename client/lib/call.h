/* Inside libacld: an operator as callers write it, "name parameter=value ...", and jobs. */
#pragma once

#include "client/lib/client.h"

/*
 * Starts a map with `op`, `params` and `backend`, which is the one given unless the text names
 * another. The caller adds `more` pairs.
 */
bool call_write(struct writer *writer, const char *op, const char *backend, size_t more,
                struct error *error);

/* Steps to the next word of a text. Spaces within brackets do not end one. */
bool next_word(const char **cursor, struct text *word);

enum { JOB_PAIRS = 4 };

/* Ends a request with the JOB_PAIRS pairs that every job has, and sends it. */
bool job_start(acld_client *client, acld_tensor *const *inputs, size_t input_count,
               acld_tensor *const *outputs, size_t output_count, acld_job **job);
