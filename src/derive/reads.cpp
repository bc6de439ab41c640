#include "derive/reads.h"

namespace freshet::derive {

Reads::Reads(const Analysis& analysis) {
  for (const SelectPtr& select : analysis.selects) {
    for (const SourcePtr& source : select->from) declare(*source);
    visit(*select);
    for (const ExprPtr& output : select->outputs) visit(output);
  }
}

void Reads::declare(const Source& source) {
  if (source.kind == Source::Kind::join) {
    declare(*source.left);
    declare(*source.right);
    return;
  }
  sources_[source.id] = &source;
  columns_.try_emplace(source.id);
  if (source.kind == Source::Kind::table) tables_[source.id] = source.table.get();
  for (const SelectPtr& arm : source.arms) {
    for (const SourcePtr& inner : arm->from) declare(*inner);
  }
}

void Reads::visit(const Source& source) {
  if (source.kind == Source::Kind::join) {
    visit(*source.left);
    visit(*source.right);
    visit(source.on);
  }
  for (const ExprPtr& input : source.inputs) visit(input);
  for (const SelectPtr& arm : source.arms) visit(*arm);
  if (source.combined != Source::Arms::all) read(source.id, kWholeRow);
}

void Reads::visit(const Select& select) {
  for (const SourcePtr& source : select.from) visit(*source);
  visit(select.where);
  for (const std::vector<ExprPtr>& keys : select.partitions) {
    for (const ExprPtr& key : keys) visit(key);
  }
  for (const ExprPtr& other : select.others) visit(other);
}

void Reads::visit(const ExprPtr& expr) {
  if (!expr || !visited_.insert(expr.get()).second) return;
  if (expr->kind == Expr::Kind::column) read(expr->source, expr->column);
  if (expr->subquery) {
    declare(*expr->subquery);
    visit(*expr->subquery);
    if (expr->kind != Expr::Kind::some) read(expr->subquery->id, kWholeRow);
  }
  for (const ExprPtr& operand : expr->operands) visit(operand);
}

void Reads::read(SourceId id, std::size_t column) {
  const Source& source = *sources_.at(id);
  std::size_t count = source.table ? source.table->columns.size() : 0;
  for (const SelectPtr& arm : source.arms) count = std::max(count, arm->outputs.size());
  const std::size_t end = column == kWholeRow ? count : std::min(count, column + 1);
  for (std::size_t each = column == kWholeRow ? 0 : column; each < end; ++each) {
    if (!columns_[id].insert(each).second) continue;
    for (const SelectPtr& arm : source.arms) {
      if (each < arm->outputs.size()) visit(arm->outputs[each]);
    }
  }
}

}  // namespace freshet::derive
