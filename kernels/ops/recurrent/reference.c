/* The equations of the three cells, for one sequence and one unit at a time. */
#include <math.h>

#include "kernels/ops/maths/unary.h"
#include "kernels/ops/recurrent/recurrent.h"

struct sequence {
    struct recurrence how;
    const struct tensor *inputs;
    size_t direction, x_row;
    double *hidden, *next, *memory, *reset_hidden;
};

/* An input that is left out is all zeros. */
static double input_at(const struct sequence *sequence, size_t input, size_t index)
{
    if (input >= sequence->how.input_count)
        return 0;
    return element_get(sequence->inputs[input].dtype, sequence->inputs[input].data, index);
}

static double from_x(const struct sequence *sequence, size_t gate, size_t unit)
{
    const size_t features = sequence->inputs[X].shape[2],
                 column = gate * sequence->how.hidden + unit;
    const size_t first = sequence->direction * sequence->how.gates * sequence->how.hidden;
    double sum = input_at(sequence, BIAS, 2 * first + column);
    for (size_t k = 0; k < features; k++)
        sum += input_at(sequence, WEIGHTS, (first + column) * features + k) *
               input_at(sequence, X, sequence->x_row * features + k);
    return sum;
}

static double from_state(const struct sequence *sequence, size_t gate, size_t unit,
                         const double *state)
{
    const size_t hidden = sequence->how.hidden, columns = sequence->how.gates * hidden;
    const size_t first = sequence->direction * columns, column = gate * hidden + unit;
    double sum = input_at(sequence, BIAS, 2 * first + columns + column);
    for (size_t k = 0; k < hidden; k++)
        sum += input_at(sequence, RECURRENT_WEIGHTS, (first + column) * hidden + k) * state[k];
    return sum;
}

static double activated(const struct recurrence *how, enum role role, double sum)
{
    const struct unary unary = {(enum unary_function)how->activations[role].function,
                                {how->activations[role].alpha},
                                {how->activations[role].beta}};
    const bool is_clipped = role != FOR_OUTPUT && fabs(sum) > how->clip;
    return unary_of(&unary, (float)(is_clipped ? copysign(how->clip, sum) : sum));
}

static double sum_of(const struct sequence *sequence, size_t gate, size_t unit)
{
    return from_x(sequence, gate, unit) + from_state(sequence, gate, unit, sequence->hidden);
}

static double lstm_gate(const struct sequence *sequence, size_t gate, size_t unit)
{
    const size_t peephole = (sequence->direction * 3 + gate) * sequence->how.hidden + unit;
    double sum = sum_of(sequence, gate, unit);
    if (sequence->how.input_count > PEEPHOLES)
        sum += input_at(sequence, PEEPHOLES, peephole) * sequence->memory[unit];
    return activated(&sequence->how, FOR_GATES, sum);
}

static double lstm_unit(const struct sequence *sequence, size_t unit)
{
    const struct recurrence *how = &sequence->how;
    const double input = lstm_gate(sequence, LSTM_INPUT, unit);
    const double forget = how->input_forget ? 1 - input : lstm_gate(sequence, LSTM_FORGET, unit);
    const double candidate = activated(how, FOR_CANDIDATE, sum_of(sequence, LSTM_CANDIDATE, unit));
    sequence->memory[unit] = forget * sequence->memory[unit] + input * candidate;
    return lstm_gate(sequence, LSTM_OUTPUT, unit) *
           activated(how, FOR_OUTPUT, sequence->memory[unit]);
}

static double gru_gate(const struct sequence *sequence, size_t gate, size_t unit)
{
    return activated(&sequence->how, FOR_GATES, sum_of(sequence, gate, unit));
}

static double gru_unit(const struct sequence *sequence, size_t unit)
{
    const double past = sequence->how.beats_per_step == 2
                            ? from_state(sequence, GRU_CANDIDATE, unit, sequence->reset_hidden)
                            : from_state(sequence, GRU_CANDIDATE, unit, sequence->hidden) *
                                  gru_gate(sequence, GRU_RESET, unit);
    const double candidate =
        activated(&sequence->how, FOR_CANDIDATE, from_x(sequence, GRU_CANDIDATE, unit) + past);
    const double update = gru_gate(sequence, GRU_UPDATE, unit);
    return (1 - update) * candidate + update * sequence->hidden[unit];
}

static void take_step(const struct sequence *sequence)
{
    const struct recurrence *how = &sequence->how;
    for (size_t unit = 0; how->beats_per_step == 2 && unit < how->hidden; unit++)
        sequence->reset_hidden[unit] = gru_gate(sequence, GRU_RESET, unit) * sequence->hidden[unit];
    for (size_t unit = 0; unit < how->hidden; unit++)
        sequence->next[unit] = how->cell == CELL_LSTM ? lstm_unit(sequence, unit)
                               : how->cell == CELL_GRU
                                   ? gru_unit(sequence, unit)
                                   : activated(how, FOR_CANDIDATE, sum_of(sequence, 0, unit));
    memcpy(sequence->hidden, sequence->next, how->hidden * sizeof(double));
}

/* NULL gives zeros. */
static void set_row(const struct tensor *output, size_t row, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        element_set(output->dtype, output->data, row * count + i, values ? values[i] : 0);
}

static void run_sequence(struct sequence *sequence, size_t item, const struct tensor *outputs)
{
    const struct recurrence *how = &sequence->how;
    const size_t direction = sequence->direction;
    const size_t row = direction * how->state_direction + item * how->state_item;
    const size_t length =
        how->input_count > LENGTHS
            ? (size_t)clamp((int64_t)input_at(sequence, LENGTHS, item), 0, how->steps)
            : how->steps;
    for (size_t unit = 0; unit < how->hidden; unit++) {
        sequence->hidden[unit] = input_at(sequence, INITIAL_H, row * how->hidden + unit);
        sequence->memory[unit] = input_at(sequence, INITIAL_C, row * how->hidden + unit);
    }
    for (size_t step = 0; step < how->steps; step++) {
        const bool is_live = step < length;
        const size_t time =
            is_live && direction == how->reverse_direction ? length - 1 - step : step;
        sequence->x_row = time * how->x_step + item * how->x_item;
        if (is_live)
            take_step(sequence);
        set_row(&outputs[Y], time * how->y_step + direction * how->y_direction + item * how->y_item,
                is_live ? sequence->hidden : NULL, how->hidden);
    }
    set_row(&outputs[FINAL_H], row, sequence->hidden, how->hidden);
    if (how->cell == CELL_LSTM)
        set_row(&outputs[FINAL_C], row, sequence->memory, how->hidden);
}

size_t recurrent_reference_scratch(const struct node *node)
{
    return PLANES * sizeof(double) * recurrence_of(node).hidden;
}

void recurrent_reference(const struct node *node, const struct tensor *inputs,
                         const struct tensor *outputs)
{
    const struct recurrence how = recurrence_of(node);
    const size_t hidden = how.hidden;
    double *scratch = outputs[node->output_count].data;
    struct sequence sequence = {how,
                                inputs,
                                .hidden = scratch,
                                .next = scratch + hidden,
                                .memory = scratch + 2 * hidden,
                                .reset_hidden = scratch + 3 * hidden};
    for (; sequence.direction < how.directions; sequence.direction++)
        for (size_t item = 0; item < how.batch; item++)
            run_sequence(&sequence, item, outputs);
}
