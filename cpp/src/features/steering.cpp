#include "features/steering.hpp"

#include <cmath>

namespace fernery {
namespace {

constexpr int kAngles = 64;
constexpr float kTurn = 6.28318531F;
// Cells are read a little over a bin apart. Else upright ones alone would need no interpolation, and be
// sharper.
constexpr float kSpread = 1.08F;

// Which of so many steps round the circle, a power of two, is nearest the direction of (x, y).
int nearest_angle(float x, float y, int steps) {
  const float wide = std::max(std::abs(x), std::abs(y)),
              ratio = std::min(std::abs(x), std::abs(y)) / (wide + 1e-20F);
  // The arctangent in eighths of a turn, to a quarter of a degree.
  float eighths = ratio * (1 + 0.3476F * (1 - ratio));
  if (std::abs(y) > std::abs(x)) eighths = 2 - eighths;
  if (x < 0) eighths = 4 - eighths;
  if (y < 0) eighths = 8 - eighths;
  return (static_cast<int>(std::max(0.F, eighths) * steps / 4) + 1) / 2 & (steps - 1);
}

// What an orientation adds to another, so many steps round the circle away. The cells hold three harmonics,
// so this shifts them exactly; it damps the higher ones, which would ring.
float orientation_share(int steps_apart) {
  static const auto shares = [] {
    std::array<float, kAngles> table = {};
    for (int step = 0; step < kAngles; ++step) {
      const float apart = kTurn * step / kAngles;
      table[step] = (1 + 1.8F * std::cos(apart) + 1.4F * std::cos(2 * apart) + 0.8F * std::cos(3 * apart)) /
                    kCellValues;
    }
    return table;
  }();
  return shares[steps_apart & (kAngles - 1)];
}

Steering steering_for(int angle, bool mirrored, bool gradients, int bin, ptrdiff_t stride) {
  const float radians = kTurn * angle / kAngles, hand = mirrored ? -1 : 1;
  Steering steering = {{std::cos(radians), std::sin(radians), hand}, {}, {}, {}};
  const Frame& frame = steering.frame;
  for (int cell = 0; cell < Steering::kCells; ++cell) {
    const int column = cell % kCellsAcross, row = cell / kCellsAcross;
    const float u = (column - 1.5F) * bin * kSpread, v = (row - 1.5F) * bin * kSpread * hand;
    const float x = u * frame.cosine - v * frame.sine, y = u * frame.sine + v * frame.cosine;
    const float left = std::floor(x), top = std::floor(y), right = x - left, down = y - top;
    steering.offsets[cell] = static_cast<int32_t>(top * stride + left * kCellValues);
    steering.shares[cell] = {(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down};
  }
  for (int from = 0; from < kCellValues; ++from) {
    for (int to = 0; to < kCellValues; ++to) {
      const int apart = (mirrored ? from + to : from - to) * (kAngles / kCellValues) - angle;
      steering.mix[from * kCellValues + to] =
          gradients ? orientation_share(apart) : static_cast<float>(from == to);
    }
  }
  return steering;
}

}  // namespace

SteeredCells::SteeredCells(const CellGrid& cells, int step, bool gradients)
    : gradients_(gradients),
      spacing_(cells.grid.spacing()),
      step_(step / spacing_),
      bin_(cells.grid.bin_size / spacing_),
      pad_(bin_ * 7 / 3 + 2),  // a corner cell is 1.5 √2 kSpread bins from the centre
      across_(std::max(0, cells.columns - 1 - bin_) / step_ + 1),
      down_(std::max(0, cells.rows - 1 - bin_) / step_ + 1),
      left_((cells.columns - 1 - (across_ - 1) * step_) / 2),
      top_((cells.rows - 1 - (down_ - 1) * step_) / 2),
      stride_(ptrdiff_t{cells.columns + 2 * pad_} * kCellValues),
      padded_(stride_ * (cells.rows + 2 * pad_)),
      row_({kCellsAcross, 1}, kCellsAcross * across_, kCellsAcross) {
  for (int y = -pad_; y < cells.rows + pad_; ++y) {
    const float* from = cells.row(std::clamp(y, 0, cells.rows - 1));
    float* to = &padded_[(y + pad_) * stride_];
    for (int x = 0; x < pad_; ++x) to = std::copy_n(from, kCellValues, to);
    to = std::copy_n(from, cells.columns * kCellValues, to);
    for (int x = 0; x < pad_; ++x)
      to = std::copy_n(from + (cells.columns - 1) * kCellValues, kCellValues, to);
  }
  for (int number = 0; number < 2 * kAngles; ++number)
    steerings_.push_back(steering_for(number % kAngles, number >= kAngles, gradients, bin_, stride_));
}

int SteeredCells::choose_frame(const float* centre) const {
  // A mean and slopes over 3 × 3 cells, with weights that favour no direction.
  constexpr float kSide = 0.5F, kCorner = kSide * kSide, kDiagonal = 0.4F, kHalfRoot = 0.7071F;
  const ptrdiff_t right = ptrdiff_t{bin_} * kCellValues, down = bin_ * stride_;
  float mean[kCellValues], along_x[kCellValues], along_y[kCellValues];
  for (int k = 0; k < kCellValues; ++k) {
    const float* at = centre + k;
    const float falling = at[right + down] - at[-right - down], rising = at[right - down] - at[down - right];
    mean[k] = at[0] + kSide * (at[right] + at[-right] + at[down] + at[-down]) +
              kCorner * (at[right + down] + at[-right - down] + at[right - down] + at[down - right]);
    along_x[k] = at[right] - at[-right] + kDiagonal * (falling + rising);
    along_y[k] = at[down] - at[-down] + kDiagonal * (falling - rising);
  }
  int angle = 0;
  float contrast_x = along_x[kCellValues / 2], contrast_y = along_y[kCellValues / 2];
  if (gradients_) {
    const float* h = mean;
    angle = nearest_angle(h[0] - h[2] + h[4] - h[6], h[1] - h[3] + h[5] - h[7], kAngles / 2);
    const float lean_x = h[0] - h[4] + kHalfRoot * (h[1] - h[3] - h[5] + h[7]);
    const float lean_y = h[2] - h[6] + kHalfRoot * (h[1] + h[3] - h[5] - h[7]);
    const Frame& axis = steerings_[angle].frame;
    if (lean_x * axis.cosine + lean_y * axis.sine < 0) angle += kAngles / 2;
    contrast_x = std::accumulate(along_x, along_x + kCellValues, 0.F);
    contrast_y = std::accumulate(along_y, along_y + kCellValues, 0.F);
  } else {
    angle = nearest_angle(along_x[0], along_y[0], kAngles);
  }
  const Frame& frame = steerings_[angle].frame;
  return angle + (contrast_y * frame.cosine < contrast_x * frame.sine ? kAngles : 0);
}

CellGrid& SteeredCells::row(int y, Frame* frames) {
  const auto steer = FERNERY_DISPATCH(steer_cells);
  const float* centre = &padded_[(pad_ + top_ + y * step_) * stride_ + ptrdiff_t{pad_ + left_} * kCellValues];
  for (int x = 0; x < across_; ++x, centre += ptrdiff_t{step_} * kCellValues) {
    const Steering& steering = steerings_[choose_frame(centre)];
    frames[x] = steering.frame;
    steer(centre, stride_, steering, row_.row(0) + ptrdiff_t{x} * kCellsAcross * kCellValues, row_.stride);
  }
  return row_;
}

}  // namespace fernery
