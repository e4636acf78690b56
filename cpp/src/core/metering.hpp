// What an image's own values say: how far they reach, leaving out odd ones, and whether they show anything.
#pragma once

#include "fernery/core/pixel_range.hpp"

namespace fernery {

/// The least and greatest of an image's finite values, less hot pixels and marks for missing data.
///
/// The corners of a 3 × 3 square vouch for a level if all four reach it and they are not all equal. Specks
/// and lines fail the first test, and a fill of any size the second. Values count if they are within two
/// spans of the levels vouched for, so an image with no odd values gets its exact extremes.
PixelRange::Extent usual_extent(const ImageView& image);

/// The levels vouched for on a few rows: a quick bound, from inside, on the usual extent. It may be empty.
PixelRange::Extent sampled_extent(const ImageView& image);

/// Whether values, clipped to `extent`, vary more from place to place than noise and even shading explain.
bool has_detail(const ImageView& image, PixelRange::Extent extent);

}  // namespace fernery
