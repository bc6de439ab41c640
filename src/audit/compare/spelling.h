#pragma once

#include <string_view>

namespace freshet::audit {

// Drivers and serializers spell one column's value in many ways.

/// Whether `cached` spells the number or boolean `stored`. MySQL's booleans are numbers.
bool same_quantity(std::string_view cached, std::string_view stored);

/// Whether `cached` spells, in ISO 8601 or as SQL does, the date or time `stored`, or else the UUID, the bytes or
/// the BIT(1) `stored`. A time with no zone is taken for UTC or for the other's zone, and `cached` may have been cut to
/// milliseconds.
bool same_but_for_form(std::string_view cached, std::string_view stored);

/// Whether these bytes are what a serializer or a compressor makes.
bool is_serialized(std::string_view bytes);

}  // namespace freshet::audit
