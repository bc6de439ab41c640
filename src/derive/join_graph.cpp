#include "derive/join_graph.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>
#include <tuple>

namespace freshet::derive {
namespace {

// MySQL joins 61 tables at most, and no server plans many quickly.
constexpr std::size_t kMostRowsOnAPath = 16;
constexpr std::size_t kMostRowsSearched = 256;

}  // namespace

JoinGraph::JoinGraph(const std::vector<Equality>& equalities, const Tables& tables,
                     const std::vector<KeyParameter>& parameters)
    : tables_(&tables), placeholders_(parameters.size()) {
  // Equalities of two domains say nothing together.
  std::map<std::pair<Term, std::string_view>, std::size_t> nodes;
  boost::disjoint_sets_with_storage<> sets(2 * equalities.size());
  groups_.resize(2 * equalities.size());
  for (const auto& [left, right, type] : equalities) {
    const std::size_t one = nodes.try_emplace({left, type->domain}, nodes.size()).first->second;
    const std::size_t other = nodes.try_emplace({right, type->domain}, nodes.size()).first->second;
    sets.union_set(one, other);
    groups_[one].type = groups_[other].type = type;
  }
  for (const auto& [node, index] : nodes) {
    const auto& [term, domain] = node;
    const std::size_t group = sets.find_set(index);
    if (!term.parameter.empty()) {
      const auto parameter = std::ranges::find(parameters, term.parameter, &KeyParameter::name);
      if (parameter != parameters.end() && (!parameter->domain || parameter->domain == domain))
        groups_[group].placeholders.push_back(static_cast<std::size_t>(parameter - parameters.begin()));
    } else if (const auto table = tables.find(term.source); table != tables.end()) {
      if (term.wrapper.empty() && table->second->columns.at(term.column).type.domain != domain) continue;
      groups_[group].references.insert(term.source);
      members_[term.source].push_back({term.column, term.wrapper, group});
    }
  }
  // A plain column needs no query.
  const auto rank = [](const Member& member) { return std::tie(member.wrapper, member.column, member.group); };
  for (auto& [reference, members] : members_) std::ranges::sort(members, {}, rank);
}

const std::vector<JoinGraph::Member>& JoinGraph::members(SourceId reference) const {
  static const std::vector<Member> none;
  const auto found = members_.find(reference);
  return found == members_.end() ? none : found->second;
}

JoinGraph::Search JoinGraph::search(SourceId start, const std::set<SourceId>* among) const {
  struct Step {
    SourceId reference;
    std::size_t parent;
    std::size_t depth;
  };
  std::vector<Step> steps{{start, 0, 0}};
  std::set<SourceId> reached{start};
  std::set<std::size_t> groups;
  std::set<std::size_t> placeholders;
  std::set<std::size_t> needed{0};
  Search found;
  for (std::size_t next = 0; next < steps.size(); ++next) {
    const Step step = steps[next];
    for (const Member& member : members(step.reference)) {
      if (!groups.insert(member.group).second) continue;
      for (const std::size_t placeholder : groups_[member.group].placeholders) {
        if (needed.size() + step.depth > kMostRowsOnAPath || !placeholders.insert(placeholder).second) continue;
        found.depths.push_back(step.depth);
        for (std::size_t at = next; at != 0; at = steps[at].parent) needed.insert(at);
      }
      for (const SourceId other : groups_[member.group].references) {
        if (steps.size() < kMostRowsSearched && (among == nullptr || among->contains(other)) &&
            reached.insert(other).second) {
          steps.push_back({other, next, step.depth + 1});
        }
      }
    }
  }
  found.rows.reserve(needed.size());
  for (const std::size_t at : needed) found.rows.push_back(steps[at].reference);
  return found;
}

Path JoinGraph::path_through(const std::vector<SourceId>& rows) const {
  Path path{.table = tables_->at(rows.front()),
            .values = std::vector<std::optional<Value>>(placeholders_),
            .types = std::vector<const Type*>(placeholders_)};
  std::map<std::size_t, Value> known;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (row > 0) path.hops.push_back({tables_->at(rows[row])});
    for (const Member& member : members(rows[row])) {
      const Value own{row, member.column, member.wrapper};
      const Value& first = known.try_emplace(member.group, own).first->second;
      if (first.row < row) path.hops.back().conditions.push_back({own, first});
      for (const std::size_t placeholder : groups_[member.group].placeholders) {
        if (path.values[placeholder]) continue;
        path.values[placeholder] = own;
        path.types[placeholder] = groups_[member.group].type;
      }
    }
  }
  return path;
}

std::size_t JoinGraph::bound(SourceId reference) const {
  return search(reference, nullptr).depths.size();
}

std::vector<Path> JoinGraph::paths(SourceId reference) const {
  const std::vector<SourceId> rows = search(reference, nullptr).rows;
  std::vector<Path> paths{path_through(rows)};
  if (rows.size() == 1) return paths;

  // The rows that are nearest to a placeholder come first, so each of the others leads to one at least.
  const std::set<SourceId> all(rows.begin(), rows.end());
  std::set<std::tuple<std::size_t, std::ptrdiff_t, SourceId>> order;
  for (const SourceId row : rows) {
    const std::vector<std::size_t> depths = search(row, &all).depths;
    order.emplace(depths.empty() ? kMostRowsOnAPath : depths.front(), -std::ranges::count(depths, 0U), row);
  }
  std::set<SourceId> earlier;
  for (const auto& [depth, direct, row] : order) {
    Path& path = paths.emplace_back(path_through(search(row, &earlier).rows));
    for (const Member& member : members(row)) {
      const Group& group = groups_[member.group];
      const auto is_another = [&, own = row](SourceId other) { return other != own && all.contains(other); };
      if (!group.placeholders.empty() || std::ranges::any_of(group.references, is_another))
        path.watched.insert(member.column);
    }
    path.why_wide = "the lookup for it would miss a row that goes in the same commit";
    earlier.insert(row);
  }
  return paths;
}

}  // namespace freshet::derive
