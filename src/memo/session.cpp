#include "memo/session.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace freshet::memo {
namespace {

bool has_mode(const std::optional<std::string>& sql_mode, std::string_view mode) {
  const std::string modes = sql_mode.value_or("");
  return std::ranges::count(split(modes, ','), mode) > 0;
}

}  // namespace

Session::Session(std::string_view text) {
  using Json = nlohmann::json;
  constexpr std::size_t kLongest = 4096;
  Json fields = text.size() > kLongest ? Json() : Json::parse(text, nullptr, false);
  const auto read = [&fields](const char* name) -> std::optional<std::string> {
    if (!fields.contains(name)) return std::nullopt;
    return fields[name].is_null() ? "" : fields[name].get<std::string>();
  };
  try {
    server_ = read("server");
    database_ = read("database");
    has_role_ = fields.contains("role");
    syntax_ = read("syntax");
    path_ = fields.value("path", std::vector<std::string>());
    // A clean restart changes it, and keeps the cache.
    fields.erase("server");
    identity_ = fields.dump();
  } catch (const Json::exception&) {
    is_legible_ = false;
  }
  is_legible_ = is_legible_ && std::ranges::none_of(
                                   path_, [](const std::string& name) { return name.find('\0') != std::string::npos; });
}

std::string Session::problem(const Session& own, db::Dialect dialect) const {
  if (!is_legible_) {
    return R"(SESSION is not a JSON object of up to 4 KB, such as {"database": "shop", "role": "app", "path": ["public"]}.)";
  }
  if (server_ && server_ != own.server_)
    return "its connection is not to the primary that Freshet follows, but to a replica or another server.";
  if (database_ && database_ != own.database_) {
    return fmt::format("its connection is to the database {}, and Freshet follows {}.", quoted(*database_),
                       quoted(own.database_.value_or("")));
  }
  if (std::ranges::any_of(path_, [](const std::string& schema) { return schema.starts_with("pg_temp"); }))
    return "its session has temporary tables, which can hide others.";
  if (dialect == db::Dialect::postgres && has_role_ && path_.empty())
    return R"(SESSION has a role and no "path", though each role can have its own. Give current_schemas(true).)";
  if (dialect == db::Dialect::postgres)
    return syntax_.value_or("on") == "on" ? "" : "its session has standard_conforming_strings off. Turn that on.";
  for (const std::string_view mode :
       {"ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "PIPES_AS_CONCAT", "HIGH_NOT_PRECEDENCE", "ORACLE"}) {
    if (syntax_ && has_mode(syntax_, mode) != has_mode(own.syntax_, mode))
      return fmt::format("its session's sql_mode differs from the server's in {}. Make them the same.", mode);
  }
  return {};
}

Syntax Session::syntax(db::Dialect dialect) const {
  return {dialect, !has_mode(syntax_, "NO_BACKSLASH_ESCAPES"), has_mode(syntax_, "ANSI_QUOTES")};
}

}  // namespace freshet::memo
