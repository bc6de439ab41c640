#include "mysql/client/syntax.h"

#include "base/text.h"
#include "db/sql_template.h"

namespace freshet::mysql {

std::string identifier(std::string_view name) {
  return db::sql_identifier(name, db::Dialect::mysql);
}

std::string bytes_literal(std::string_view bytes) {
  return "X'" + hex(bytes) + "'";
}

std::string text_literal(std::string_view text) {
  return "_utf8mb4 " + bytes_literal(text);
}

}  // namespace freshet::mysql
