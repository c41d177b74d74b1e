#include "oracle.h"

#include <arm_compute/runtime/NEON/functions/NEActivationLayer.h>

using namespace arm_compute;

ORACLE(activation)
{
    using Function = ActivationLayerInfo::ActivationFunction;
    static const std::map<std::string, Function> functions = {
        {"relu", Function::RELU},
        {"bounded_relu", Function::LU_BOUNDED_RELU},
        {"leaky_relu", Function::LEAKY_RELU},
        {"sigmoid", Function::LOGISTIC},
        {"tanh", Function::TANH},
        {"softplus", Function::SOFT_RELU},
        {"elu", Function::ELU},
        {"hard_swish", Function::HARD_SWISH},
        {"linear", Function::LINEAR},
        {"identity", Function::IDENTITY},
        {"square", Function::SQUARE},
        {"abs", Function::ABS},
        {"sqrt", Function::SQRT},
    };
    const ActivationLayerInfo info(functions.at(call.text("function", "relu")),
                                   static_cast<float>(call.number("alpha")),
                                   static_cast<float>(call.number("beta")));
    NEActivationLayer layer;
    layer.configure(call.input(0), call.output(Format::F32), info);
    call.run(layer);
}
