#include "oracle.h"

#include <arm_compute/runtime/NEON/functions/NEL2NormalizeLayer.h>
#include <arm_compute/runtime/NEON/functions/NENormalizationLayer.h>

using namespace arm_compute;

// On one map, [H, W].
ORACLE(lrn)
{
    const bool is_square = call.text("region", "") == "in_map_2d";
    const NormalizationLayerInfo info(
        is_square ? NormType::IN_MAP_2D : NormType::IN_MAP_1D,
        static_cast<uint32_t>(call.number("size")), static_cast<float>(call.number("alpha")),
        static_cast<float>(call.number("beta")), static_cast<float>(call.number("bias")));
    NENormalizationLayer function;
    function.configure(call.input(0), call.output(Format::F32), info);
    call.run(function);
}

// ACL numbers its axes from the innermost.
ORACLE(l2_normalize)
{
    NEL2NormalizeLayer function;
    function.configure(call.input(0), call.output(Format::F32),
                       1 - static_cast<int>(call.number("axis")),
                       static_cast<float>(call.number("epsilon")));
    call.run(function);
}
