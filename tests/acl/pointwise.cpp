#include "oracle.h"

#include <arm_compute/runtime/NEON/functions/NEThreshold.h>

using namespace arm_compute;

ORACLE(threshold)
{
    const bool is_range = call.text("type", "binary") == "range";
    const ThresholdKernelInfo info(
        call.number("value"), call.number("false_value"), call.number("true_value", 255),
        is_range ? ThresholdType::RANGE : ThresholdType::BINARY, call.number("upper"));
    NEThreshold function;
    function.configure(call.input(0), call.output(Format::U8), info);
    call.run(function);
}
