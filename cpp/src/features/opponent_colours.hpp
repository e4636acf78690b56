// Colour as red against green and yellow against blue, for a float or a vector of floats. Saved models rely
// on how each formula rounds.
#pragma once

namespace fernery {

template <class Value>
struct Opponents {
  Value red_green, yellow_blue;
};

/// r - g and (r + g) / 2 - b.
template <class Value>
[[gnu::always_inline]] inline Opponents<Value> opponents(const Value& r, const Value& g, const Value& b) {
  return {r - g, ((r - b) + (g - b)) * 0.5F};
}

/// The opponents times weight / (total + darkness), which shading does not change. The total is
/// |r| + |g| + |b|, and the darkness keeps the noise of dark pixels from looking like colour.
template <class Value>
[[gnu::always_inline]] inline Opponents<Value> chromaticities(const Value& r, const Value& g, const Value& b,
                                                              const Value& total, float weight,
                                                              float darkness) {
  const Value gain = weight / (total + darkness);
  return {(r - g) * gain, (0.5F * (r + g) - b) * gain};
}

}  // namespace fernery
