/*
 * Comparing a score with a threshold turns floats into integers, so every backend must get the
 * same bits all the way from the pixels. A device may round a quotient or a root as it likes.
 * This family therefore makes both from products and sums, and fixes the order of every sum.
 */
#pragma once

#include <string.h>

#include "base/base.h"

/* Halving the exponent gives a guess within 4%, and each of Newton's steps squares the error. */
enum { ROOT_GUESS = 0x5f375a86, ROOT_STEPS = 3 };

/* 1 / sqrt(square), to two units in the last place. It is finite at 0, so x * this is sqrt(x). */
static inline float inverse_root(float square)
{
    float root;
    int32_t bits;
    memcpy(&bits, &square, sizeof bits);
    bits = ROOT_GUESS - (bits >> 1);
    memcpy(&root, &bits, sizeof root);
    for (int step = 0; step < ROOT_STEPS; step++)
        root *= 1.5f - 0.5f * square * root * root;
    return root;
}
