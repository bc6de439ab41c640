#include "mysql/replication/cascades.h"

#include <algorithm>
#include <deque>

namespace freshet::mysql {
namespace {

using model::Cell;
using model::Change;

bool is_left_alone(const Change& update, std::size_t place) {
  const Cell& after = update.after[place];
  return after.kind == Cell::Kind::unchanged || (after.known() && after == update.before[place]);
}

Cell inherit(const Change& parent, const Cell& cell, bool alike, Change& child) {
  if (cell.kind == Cell::Kind::null) return cell;
  if (cell.kind != Cell::Kind::value || !alike) return {};
  const auto begin = static_cast<std::uint32_t>(child.bytes.size());
  child.bytes += parent.text(cell);
  return {Cell::Kind::value, begin, cell.size};
}

/// What `parent`, an update or a removal, does through one foreign key.
std::optional<Change> through_link(const Change& parent, const CascadeEdge& link, const binlog::WantedTable& table) {
  const bool removes = parent.kind == Change::Kind::remove;
  const ForeignKey::Action action = removes ? link.on_delete : link.on_update;
  const auto is_null = [&](const CascadeEdge::Pair& pair) {
    return parent.before[pair.parent].kind == Cell::Kind::null;
  };
  const auto stays = [&](const CascadeEdge::Pair& pair) { return !removes && is_left_alone(parent, pair.parent); };
  if (action == ForeignKey::Action::none || std::ranges::any_of(link.pairs, is_null) ||
      std::ranges::all_of(link.pairs, stays)) {
    return std::nullopt;
  }
  const bool deletes = removes && action == ForeignKey::Action::cascade;
  Change child = deletes ? unknown_removal(table) : unknown_update(table, std::set<std::string>());
  for (const CascadeEdge::Pair& pair : link.pairs) {
    const Cell before = child.before[pair.child] = inherit(parent, parent.before[pair.parent], pair.alike, child);
    if (deletes) continue;
    if (action == ForeignKey::Action::set_null) {
      child.after[pair.child] = {.kind = Cell::Kind::null};
    } else if (!stays(pair)) {
      child.after[pair.child] = inherit(parent, parent.after[pair.parent], pair.alike, child);
    } else if (before.known()) {
      child.after[pair.child] = before;
    }
  }
  return child;
}

std::string signature_of(const Change& change) {
  std::string text = std::to_string(change.relation->id);
  for (const model::Row* row : {&change.before, &change.after}) {
    for (const Cell& cell : *row) {
      text.append(1, ' ').append(1, static_cast<char>(cell.kind)).append(std::to_string(cell.size));
      text.append(1, ':').append(change.text(cell));
    }
  }
  return text;
}

}  // namespace

void Cascades::follow(const Catalog& catalog, const Change& change, std::vector<Change>& found) {
  const auto first = catalog.tables().find(change.relation->id);
  if (change.kind == Change::Kind::insert || first == catalog.tables().end() || first->second.links.empty()) return;
  std::deque<Change> pending;
  const auto spread = [&](const Change& parent) {
    for (const CascadeEdge& link : catalog.at(parent.relation->id).links) {
      std::optional<Change> child = through_link(parent, link, *catalog.at(link.child).wanted);
      if (child && seen_.insert(signature_of(*child)).second) pending.push_back(std::move(*child));
    }
  };
  const binlog::WantedTable& table = *first->second.wanted;
  // Its cells are in other places if the catalog was read again in the middle of its statement.
  if (change.kind == Change::Kind::unlogged || change.relation != table.relation) {
    spread(unknown_removal(table));
    spread(unknown_update(table, std::nullopt));
  } else {
    spread(change);
  }
  for (; !pending.empty(); pending.pop_front()) {
    spread(pending.front());
    if (catalog.at(pending.front().relation->id).ruled) found.push_back(std::move(pending.front()));
  }
}

Change unknown_removal(const binlog::WantedTable& table) {
  return {.kind = Change::Kind::remove, .relation = table.relation, .before = model::Row(table.columns.size())};
}

Change unknown_update(const binlog::WantedTable& table, const std::optional<std::set<std::string>>& assigned) {
  Change change = unknown_removal(table);
  change.kind = Change::Kind::update;
  change.after = change.before;
  for (std::size_t place = 0; assigned && place < table.columns.size(); ++place) {
    const bool is_set = !assigned->empty() && assigned->contains(folded(table.relation->columns[place]));
    if (!is_set && !table.columns[place].automatic) change.after[place].kind = Cell::Kind::unchanged;
  }
  return change;
}

}  // namespace freshet::mysql
