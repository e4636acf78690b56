#include "learn/conv_net.hpp"

#include "convert.hpp"
#include "fernery/core/threads.hpp"

using namespace fernery;
using namespace fernery::bindings;

namespace {

// A network with the passes of its last batch. Each has a gradient of its own, and they are added in order.
class Learner {
 public:
  explicit Learner(const Archive& archive) : net_(archive) {}

  void set_weights(const Array<float>& weights) { net_.set_weights(span_of(weights)); }

  py::array_t<float> forward(const Array<uint8_t>& patches, const Execution& execution) {
    require(patches.size() % net_.patch_size() == 0, "the patches are not of the network's size");
    count_ = patches.size() / net_.patch_size();
    passes_.resize(ceil_div<size_t>(count_, ConvNet::kBatch));
    Buffer<float> outputs(count_ * net_.outputs());
    each_pass(execution, [&](size_t p, size_t first) {
      const int count = static_cast<int>(std::min<size_t>(ConvNet::kBatch, count_ - first));
      std::copy_n(net_.forward(patches.data() + first * net_.patch_size(), count, passes_[p]),
                  count * net_.outputs(), &outputs[first * net_.outputs()]);
    });
    return to_array(std::move(outputs), {static_cast<py::ssize_t>(count_), net_.outputs()});
  }

  py::array_t<float> gradient(const Array<float>& slopes, const Execution& execution) {
    require(span_of(slopes).size() == count_ * net_.outputs(), "there must be a slope for each output");
    gradients_.resize(passes_.size());
    each_pass(execution, [&](size_t p, size_t first) {
      gradients_[p].assign(net_.weight_count(), 0);
      net_.backward(slopes.data() + first * net_.outputs(), passes_[p], gradients_[p].data());
    });
    Buffer<float> total(net_.weight_count(), 0);
    for (const Buffer<float>& part : gradients_)
      std::transform(part.begin(), part.end(), total.begin(), total.begin(), std::plus<>());
    return to_array(std::move(total));
  }

 private:
  template <class Work>
  void each_pass(const Execution& execution, const Work& work) {
    const py::gil_scoped_release released;
    parallel_for(passes_.size(), execution, [&](size_t p, int) { work(p, p * ConvNet::kBatch); });
  }

  ConvNet net_;
  size_t count_ = 0;
  std::vector<ConvNet::Pass> passes_;
  std::vector<Buffer<float>> gradients_;
};

}  // namespace

FERNERY_BIND(conv_net) {
  py::class_<Learner>(module, "Learner")
      .def(py::init<const Archive&>())
      .def("set_weights", &Learner::set_weights)
      .def("forward", &Learner::forward)
      .def("gradient", &Learner::gradient);
}
