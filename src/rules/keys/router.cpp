#include "rules/keys/router.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/unshared.h"
#include "model/guard.h"

namespace freshet::rules {
namespace {

const std::shared_ptr<const Route> kNoRoute;

std::string refusal_for(const Route& route, std::string_view key) {
  return route.rule().has_sql() ? route.ambiguity(key) : std::string();
}

Match match_of(const std::shared_ptr<const Route>& route, std::string key) {
  std::string refusal = refusal_for(*route, key);
  return {route, std::move(key), std::move(refusal)};
}

/// Whether a lock has kept the rule's SQL from ever being read.
bool is_unread(const db::Schema& schema, std::size_t rule) {
  const auto found = schema.derivations.find(rule);
  return found != schema.derivations.end() && found->second.blocked && found->second.meaning.empty();
}

RouteBasis best_basis(const Rules& rules, std::size_t index, const Router::Sources& sources, db::Dialect dialect) {
  using enum RouteBasis::From;
  std::optional<RouteBasis> present =
      sources.schema == nullptr ? std::nullopt : basis_in(rules, index, *sources.schema, dialect);
  if (present && !is_unread(*sources.schema, index)) return std::move(*present);
  RouteBasis best = basis_in(rules[index], sources.manifest);
  if (sources.earlier != nullptr) {
    for (const std::shared_ptr<const Route>& route : sources.earlier->routes()) {
      if (route && route->rule().definition == rules[index].definition && route->basis().from < best.from)
        best = route->basis();
    }
  }
  return present && best.from == guess ? std::move(*present) : std::move(best);
}

}  // namespace

Router::Router(const Rules& rules, const db::Schema& schema, db::Dialect dialect) {
  for (std::size_t index = 0; index < rules.size(); ++index) add(rules[index], basis_in(rules, index, schema, dialect));
}

Router::Router(const Rules& rules, const Sources& sources, db::Dialect dialect) {
  for (std::size_t index = 0; index < rules.size(); ++index)
    add(rules[index], best_basis(rules, index, sources, dialect));
}

void Router::add(const Rule& rule, std::optional<RouteBasis> basis) {
  is_complete_ = is_complete_ && basis && basis->from == RouteBasis::From::schema;
  routes_.emplace_back();
  if (!basis) return;
  auto route = std::make_shared<const Route>(rule, std::move(*basis));
  if (route->basis().from == RouteBasis::From::guess) return guesses_.push_back(std::move(route));
  by_prefix_[route->prefix()].push_back(routes_.size() - 1);
  prefix_sizes_.insert(route->prefix().size());
  routes_.back() = std::move(route);
}

Router Router::unshared() const {
  // Compiling more would hold the thread up. The others' locks are only read-locked, so nobody waits for them.
  std::size_t expressions_left = 64;
  Router copy = *this;
  for (std::shared_ptr<const Route>& route : copy.routes_) {
    if (route && route->needs_expression() && expressions_left > 0) {
      --expressions_left;
      route = std::make_shared<const Route>(route->rule(), route->basis());
    } else if (route) {
      route = freshet::unshared(route);
    }
  }
  return copy;
}

std::span<const std::size_t> Router::prefixed(std::string_view key, std::size_t size) const {
  const auto found = size > key.size() ? by_prefix_.end() : by_prefix_.find(key.substr(0, size));
  return found == by_prefix_.end() ? std::span<const std::size_t>() : found->second;
}

const std::shared_ptr<const Route>& Router::first_match(std::string_view key) const {
  if (model::is_own_key(key)) return kNoRoute;
  std::size_t first = routes_.size();
  for (const std::size_t size : prefix_sizes_) {
    for (const std::size_t index : prefixed(key, size)) {
      if (index > first) break;
      if (routes_[index]->matches(key)) first = index;
    }
  }
  return first < routes_.size() ? routes_[first] : kNoRoute;
}

const std::shared_ptr<const Route>& Router::find_exact(std::string_view key) const {
  const std::shared_ptr<const Route>& route = first_match(key);
  return route && !route->is_plain() && !refusal_for(*route, key).empty() ? kNoRoute : route;
}

Match Router::find(std::string_view key) const {
  if (const std::shared_ptr<const Route>& route = first_match(key)) return match_of(route, std::string(key));
  // Without SQL to say so, another spelling need not mean the same thing.
  Match meant = respelled(key, true);
  if (meant || model::is_own_key(key)) return meant;
  for (const std::shared_ptr<const Route>& route : guesses_) {
    if (!route->owns(key)) continue;
    return {
        route, std::string(key),
        fmt::format("{} may be a key of the rule {}, whose columns the database has yet to show. See `freshet status`.",
                    quoted(key), quoted(route->rule().name))};
  }
  return {};
}

const Route* Router::plainest(const Route* first, std::string_view key) const {
  if (!first->is_doubtful(key)) return first;
  const auto other = std::ranges::find_if(
      routes_, [key](const auto& route) { return route && route->owns(key) && !route->is_doubtful(key); });
  return other == routes_.end() ? first : other->get();
}

Match Router::respelled(std::string_view key, bool has_sql) const {
  if (model::is_own_key(key)) return {};
  for (const std::size_t size : prefix_sizes_) {
    for (const std::size_t index : prefixed(key, size)) {
      if (routes_[index]->rule().has_sql() != has_sql) continue;
      if (std::optional<std::string> other = routes_[index]->respelled(key))
        return match_of(routes_[index], std::move(*other));
    }
  }
  return {};
}

}  // namespace freshet::rules
