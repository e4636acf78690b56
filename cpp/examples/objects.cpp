// Finds the objects in a picture, and prints a row of CSV for each:
//   objects MODEL.fern IMAGE.ppm
#include <fernery/tasks/object_segmenter.hpp>
#include <iostream>

#include "pnm.hpp"

int main(int count, char** arguments) try {
  fernery::require(count == 3, "usage: objects MODEL.fern IMAGE.ppm");
  const auto model = fernery::ObjectSegmenter::load(arguments[1]);
  const Picture picture = read_pnm(arguments[2]);
  const fernery::ImageView image = picture.view();
  const fernery::ObjectMap map = model.predict(image);

  std::cout << "object,x,y,area,perimeter,mean_0\n";
  for (const fernery::ObjectMeasures& object :
       fernery::measure_objects(map.numbers.data(), map.grid, {&image, 1})) {
    std::cout << object.number << ',' << object.centre[0] << ',' << object.centre[1] << ',' << object.size
              << ',' << object.boundary << ',' << object.means[0] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
