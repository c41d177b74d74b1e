// Sliding windows over f32 tensors with their channels first.
#include "oracle.h"

#include <arm_compute/core/Helpers.h>
#include <arm_compute/core/Window.h>
#include <arm_compute/runtime/NEON/functions/NECol2Im.h>
#include <arm_compute/runtime/NEON/functions/NEIm2Col.h>
#include <arm_compute/runtime/NEON/functions/NELocallyConnectedLayer.h>
#include <arm_compute/runtime/NEON/functions/NEPoolingLayer.h>

using namespace arm_compute;

namespace
{

// Visits the elements in row-major order.
template <typename Visit> void each_element(Tensor &tensor, Visit visit)
{
    Window window;
    window.use_tensor_dimensions(tensor.info()->tensor_shape());
    execute_window_loop(window, [&](const Coordinates &at) {
        visit(*reinterpret_cast<float *>(tensor.ptr_to_element(at)));
    });
}

// The request's arrays and then an output of the given `shape`, all of any rank.
struct Layer {
    Call &call;
    std::vector<size_t> shape;
    std::deque<Tensor> tensors;

    explicit Layer(Call &request) : call(request)
    {
        for (const auto &array : call.arrays)
            declare(array.shape);
        for (double extent : call.numbers("shape"))
            shape.push_back(static_cast<size_t>(extent));
        declare(shape);
    }

    void declare(const std::vector<size_t> &extents)
    {
        TensorShape reversed;
        for (size_t axis = 0; axis < extents.size(); axis++)
            reversed.set(axis, extents[extents.size() - 1 - axis]);
        tensors.emplace_back().allocator()->init(TensorInfo(reversed, 1, DataType::F32));
    }

    unsigned size(const char *name) const
    {
        return static_cast<unsigned>(call.number(name));
    }

    PadStrideInfo slide() const
    {
        return {size("strides"), size("strides"), size("pads"), size("pads")};
    }

    void run(IFunction &function)
    {
        for (Tensor &tensor : tensors)
            tensor.allocator()->allocate();
        for (size_t index = 0; index < call.arrays.size(); index++) {
            const float *next = call.arrays[index].as<float>();
            each_element(tensors[index], [&](float &element) { element = *next++; });
        }
        function.run();
        std::vector<float> elements;
        each_element(tensors.back(), [&](float element) { elements.push_back(element); });
        call.results = {Dense::of("f32", shape, elements.data())};
    }
};

} // namespace

ORACLE(l2_pooling)
{
    Layer layer(call);
    NEPoolingLayer function;
    function.configure(&layer.tensors[0], &layer.tensors[1],
                       PoolingLayerInfo(PoolingType::L2, layer.size("kernel_shape"),
                                        DataLayout::NCHW, layer.slide(),
                                        !layer.size("count_include_pad")));
    layer.run(function);
}

ORACLE(locally_connected)
{
    Layer layer(call);
    NELocallyConnectedLayer function;
    function.configure(&layer.tensors[0], &layer.tensors[1], &layer.tensors[2], &layer.tensors[3],
                       layer.slide());
    layer.run(function);
}

ORACLE(im2col)
{
    Layer layer(call);
    const unsigned side = layer.size("kernel_shape");
    NEIm2Col function;
    function.configure(&layer.tensors[0], &layer.tensors[1], Size2D(side, side), layer.slide(),
                       false);
    layer.run(function);
}

ORACLE(col2im)
{
    Layer layer(call);
    NECol2Im function;
    function.configure(&layer.tensors[0], &layer.tensors[1],
                       Size2D(layer.shape[2], layer.shape[1]));
    layer.run(function);
}
