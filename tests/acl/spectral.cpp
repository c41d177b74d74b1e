#include "oracle.h"

#include <arm_compute/runtime/NEON/functions/NEFFT1D.h>
#include <arm_compute/runtime/NEON/functions/NEFFT2D.h>

using namespace arm_compute;

// On [H, W, 2], along the width or along both.
ORACLE(fft)
{
    const TensorInfo info(TensorShape(call.width(), call.height()), 2, DataType::F32);
    const auto direction = call.number("inverse") ? FFTDirection::Inverse : FFTDirection::Forward;
    const bool has_two_axes = call.numbers("axes").size() == 2;
    Tensor input, output;
    input.allocator()->init(info);
    output.allocator()->init(info);
    NEFFT1D one;
    NEFFT2D two;
    if (has_two_axes)
        two.configure(&input, &output, FFT2DInfo{0, 1, direction});
    else
        one.configure(&input, &output, FFT1DInfo{0, direction});
    input.allocator()->allocate();
    output.allocator()->allocate();
    Call::write(input, call.arrays[0]);
    if (has_two_axes)
        two.run();
    else
        one.run();
    call.results = {Call::read(output)};
}
