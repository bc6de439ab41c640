#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace freshet::model {

// A Redis hash as one Value: each name and each value after its length, in four bytes, the highest first. The backlog
// stores this form.

using Fields = std::vector<std::pair<std::string_view, std::string_view>>;

void append_field(std::string& packed, std::string_view name, std::string_view value);

/// The result refers to `packed`. Throws FormatError.
Fields unpack_fields(std::string_view packed);

}  // namespace freshet::model
