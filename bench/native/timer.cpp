// Prints the least processor seconds that one answer takes on one thread. The picture holds a volume's slices
// one above another.
#include <algorithm>
#include <ctime>
#include <functional>
#include <iostream>

#include "pnm.hpp"

namespace {

using namespace fernery;
using Answer = std::function<void()>;

Answer following(ImageView image) {
  const auto tracker = std::make_shared<Tracker>();
  const auto width = static_cast<float>(image.width), height = static_cast<float>(image.height);
  tracker->init(image, {width * 3 / 8, height * 3 / 8, width * 5 / 8, height * 5 / 8});
  return [=] { tracker->update(image); };
}

Answer prepare(const std::string& call, const std::string& path, const Picture& picture, int slices) {
  const ImageView image = picture.view();
  const Volume volume(picture.pixels.data(), image.width, image.height / slices, slices, image.channels);
  Execution one;
  one.threads = 1;
  if (call == "assess") return [=, model = Classifier::load(path)] { model.assess(image); };
  if (call == "segment") {
    return [=, model = Segmenter::load(path)] {
      Buffer<uint8_t> labels(static_cast<size_t>(image.width) * image.height);
      model.predict(volume, {0, slices}, {labels.data()}, one);
    };
  }
  if (call == "measure") {
    return [=, model = ObjectSegmenter::load(path)] {
      const ObjectMap map = model.predict(image, one);
      measure_objects(map.numbers.data(), map.grid, {&image, 1});
    };
  }
  if (call == "inspect") return [=, model = Inspector::load(path)] { model.inspect(image, one); };
  if (call == "detect") return [=, model = Detector::load(path)] { model.detect(image, one); };
  if (call == "locate") return [=, model = PlanarTarget::load(path)] { model.locate(image); };
  if (call == "locate_all") return [=, model = PlanarTarget::load(path)] { model.locate_all(image); };
  require(call == "track", "unknown call ", call);
  return following(image);
}

}  // namespace

int main(int count, char** arguments) {
  require(count == 6, "usage: timer CALL MODEL.fern PICTURE.pnm SLICES REPEAT");
  const Picture picture = read_pnm(arguments[3]);
  const Answer answer = prepare(arguments[1], arguments[2], picture, std::stoi(arguments[4]));
  std::clock_t least = std::numeric_limits<std::clock_t>::max();
  for (int turn = std::stoi(arguments[5]); turn > 0; --turn) {
    const std::clock_t start = std::clock();
    answer();
    least = std::min(least, std::clock() - start);
  }
  std::cout << static_cast<double>(least) / CLOCKS_PER_SEC << '\n';
}
