// A request is a line "NAME ARRAYS KEY=VALUE...", then its arrays. A reply is a line with the
// number of arrays that follow, or with "error" and a message. An array is a line "DTYPE BYTES
// EXTENT...", then its bytes.
#include "oracle.h"

#include <arm_compute/core/Helpers.h>
#include <arm_compute/core/Window.h>
#include <arm_compute/runtime/Scheduler.h>

#include <cstring>
#include <iostream>
#include <sstream>

using namespace arm_compute;

static std::map<std::string, Oracle> &oracles()
{
    static std::map<std::string, Oracle> table;
    return table;
}

bool add_oracle(const char *name, Oracle oracle) noexcept
{
    return oracles().emplace(name, oracle).second;
}

bool Call::has(const std::string &name) const
{
    return parameters.count(name) != 0;
}

std::string Call::text(const std::string &name, const std::string &otherwise) const
{
    return has(name) ? parameters.at(name) : otherwise;
}

double Call::number(const std::string &name, double otherwise) const
{
    return has(name) ? std::stod(parameters.at(name)) : otherwise;
}

std::vector<double> Call::numbers(const std::string &name) const
{
    std::vector<double> items;
    std::istringstream list(parameters.at(name));
    for (std::string item; std::getline(list, item, ',');)
        items.push_back(std::stod(item));
    return items;
}

BorderMode Call::border() const
{
    return text("border", "replicate") == "constant" ? BorderMode::CONSTANT : BorderMode::REPLICATE;
}

uint8_t Call::border_value() const
{
    return static_cast<uint8_t>(number("border_value"));
}

size_t Call::height() const
{
    return arrays.at(0).shape.at(0);
}

size_t Call::width() const
{
    return arrays.at(0).shape.at(1);
}

static Format format_of(const std::string &dtype)
{
    static const std::map<std::string, Format> formats = {
        {"u8", Format::U8},   {"u16", Format::U16}, {"i16", Format::S16},
        {"u32", Format::U32}, {"i32", Format::S32}, {"f32", Format::F32},
    };
    return formats.at(dtype);
}

static std::string dtype_of(DataType type)
{
    static const std::map<DataType, std::string> names = {
        {DataType::U8, "u8"},   {DataType::U16, "u16"}, {DataType::S16, "i16"},
        {DataType::U32, "u32"}, {DataType::S32, "i32"}, {DataType::F32, "f32"},
    };
    return names.at(type);
}

Tensor *Call::input(size_t index, Format format)
{
    const Dense &array = arrays.at(index);
    inputs.emplace_back(Tensor(), index);
    inputs.back().first.allocator()->init(
        TensorInfo(array.shape.at(1), array.shape.at(0),
                   format == Format::UNKNOWN ? format_of(array.dtype) : format));
    return &inputs.back().first;
}

Tensor *Call::output(Format format, size_t rows, size_t columns)
{
    outputs.emplace_back();
    outputs.back().allocator()->init(
        TensorInfo(columns ? columns : width(), rows ? rows : height(), format));
    return &outputs.back();
}

// ACL pads its tensors as it configures, so they get their memory only now.
void Call::run(IFunction &function)
{
    for (auto &input : inputs) {
        input.first.allocator()->allocate();
        write(input.first, arrays.at(input.second));
    }
    for (Tensor &output : outputs)
        output.allocator()->allocate();
    function.run();
    for (const Tensor &output : outputs)
        results.push_back(read(output));
}

void Call::write(ITensor &tensor, const Dense &array)
{
    const size_t row = tensor.info()->dimension(0) * tensor.info()->element_size();
    for (size_t y = 0; y < tensor.info()->dimension(1); y++)
        std::memcpy(tensor.ptr_to_element(Coordinates(0, y)), &array.bytes.at(y * row), row);
}

Dense Call::read(const ITensor &tensor)
{
    const ITensorInfo &info = *tensor.info();
    Dense array{dtype_of(info.data_type()), {info.dimension(1), info.dimension(0)}, {}};
    if (info.num_channels() > 1)
        array.shape.push_back(info.num_channels());
    for (size_t y = 0; y < info.dimension(1); y++) {
        const uint8_t *row = tensor.ptr_to_element(Coordinates(0, y));
        array.bytes.insert(array.bytes.end(), row, row + info.dimension(0) * info.element_size());
    }
    return array;
}

static Dense receive_array()
{
    std::string line;
    std::getline(std::cin, line);
    std::istringstream words(line);
    Dense array;
    size_t size = 0;
    words >> array.dtype >> size;
    for (size_t extent; words >> extent;)
        array.shape.push_back(extent);
    array.bytes.resize(size);
    std::cin.read(array.bytes.data(), static_cast<std::streamsize>(size));
    return array;
}

static void serve(const std::string &line)
{
    std::istringstream words(line);
    std::string name;
    size_t count = 0;
    words >> name >> count;
    Call call;
    for (std::string word; words >> word;)
        call.parameters[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
    while (call.arrays.size() < count)
        call.arrays.push_back(receive_array());

    oracles().at(name)(call);

    std::cout << call.results.size() << '\n';
    for (const Dense &array : call.results) {
        std::cout << array.dtype << ' ' << array.bytes.size();
        for (size_t extent : array.shape)
            std::cout << ' ' << extent;
        std::cout << '\n';
        std::cout.write(array.bytes.data(), static_cast<std::streamsize>(array.bytes.size()));
    }
}

int main()
{
    Scheduler::get().set_num_threads(1);
    for (std::string line; std::getline(std::cin, line); std::cout.flush())
        try {
            serve(line);
        } catch (const std::exception &error) {
            std::cout << "error " << error.what() << '\n';
        }
}
