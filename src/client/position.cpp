#include <freshet/error.h>

#include "client/token.h"

namespace freshet {

Position Position::parse(std::string_view text) {
  if (!client::read_token(text)) {
    throw ConfigError(
        fmt::format("{} is not a position. Pass what Position::text() returned, unchanged.", quoted(text)));
  }
  return Position(std::string(text));
}

bool Position::covers(const Position& other) const {
  return model::covers(client::from_token(*this), client::from_token(other));
}

}  // namespace freshet
