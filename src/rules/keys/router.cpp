#include "rules/keys/router.h"

#include <algorithm>

#include "model/guard.h"
#include "rules/mapping/binding.h"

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

}  // namespace

Router::Router(const Rules& rules, const db::Schema& schema, db::Dialect dialect, const Router* earlier) {
  for (std::size_t index = 0; index < rules.size(); ++index) {
    const auto shapes = placeholder_shapes(rules, schema, index);
    if (std::ranges::all_of(shapes, [](const auto& shape) { return shape.has_value(); })) {
      routes_.push_back(std::make_shared<const Route>(rules, index, schema, dialect));
    } else {
      routes_.push_back(earlier == nullptr ? nullptr : earlier->routes_[index]);
    }
    if (!routes_.back()) continue;
    by_prefix_[routes_.back()->prefix()].push_back(index);
    prefix_sizes_.insert(routes_.back()->prefix().size());
  }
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
  return respelled(key, true);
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
