#pragma once

#include <string>
#include <string_view>

namespace freshet::journal {

/// `bytes` as they are if they are printable UTF-8. If not, each byte that is not printable ASCII, and each backslash,
/// is written \xNN.
std::string printable(std::string_view bytes);

/// `text` with each \xNN as its byte.
std::string unescaped(std::string_view text);

}  // namespace freshet::journal
