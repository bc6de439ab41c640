#pragma once

#include <map>
#include <string>
#include <string_view>

#include "db/write_session.h"

namespace freshet::rules {

/// The fields of a JSON object, as SQL is to be given them: a string bare, a number with all its digits, a boolean as
/// 1 or 0, which every database reads, null as NULL, and an array or an object as JSON. Any other JSON has no fields.
/// Throws FormatError for what is not JSON, or is nested over 64 deep.
std::map<std::string, db::Argument> json_fields(std::string_view json);

}  // namespace freshet::rules
