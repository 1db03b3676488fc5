// The C definitions of types, and the shapes that describe them.
#include <algorithm>

#include "base/text.h"
#include "emit/file.h"

namespace lockstep::emit {
namespace {

using ir::Type;
using ir::TypeId;

bool is_positional(const std::vector<ir::Field>& fields) {
  return fields.empty() || fields[0].name == "0";
}

}  // namespace

const std::string& File::type(TypeId id) {
  const CType& c_type = plan.c_type(id);
  const bool is_known = is_basic(plan.types, id) || (included_ && included_->defined_.contains(id));
  if (!is_known && defined_.insert(id).second) define(plan.types[id], c_type);
  return c_type.name;
}

void File::define_members(const std::vector<ir::Field>& fields,
                          const std::vector<std::string>& names) {
  for (size_t index = 0; index < fields.size(); ++index) {
    const Type& part = plan.types[fields[index].type];
    const bool is_range = part.kind == Type::Kind::integer && part.name.empty();
    types.add("{} {};{}", type(fields[index].type), names[index],
              is_range ? " " + comment(name_of(plan.types, fields[index].type)) : "");
  }
}

void File::define_sum(const Type& sum, const CType& c_type) {
  types.add("typedef enum {} {{", c_type.tag_type);
  for (const CType::Case& each : c_type.cases) types.add("{},", each.tag);
  types.add("}} {0};\ntypedef struct {1} {{\n{0} tag;", c_type.tag_type, c_type.name);
  define_members(sum.fields, c_type.fields);
  if (std::ranges::all_of(sum.cases, [](const ir::Case& each) { return each.fields.empty(); })) {
    return;
  }
  types.add("union {{");
  for (size_t index = 0; index < sum.cases.size(); ++index) {
    if (sum.cases[index].fields.empty()) continue;
    types.add("struct {{");
    define_members(sum.cases[index].fields, c_type.cases[index].fields);
    types.add("}} {};", c_type.cases[index].member);
  }
  types.add("}} as;");
}

void File::define(const Type& defined, const CType& c_type) {
  const std::string& element = type(c_type.element);
  for (const ir::Field& field : defined.fields) type(field.type);
  for (const ir::Case& each : defined.cases) {
    for (const ir::Field& field : each.fields) type(field.type);
  }
  switch (defined.kind) {
    case Type::Kind::optional:
      types.add("typedef struct {} {{\nbool present;\n{} value;", c_type.name, element);
      break;
    case Type::Kind::array:
      types.add("typedef struct {} {{\n{} items[{}];", c_type.name, element,
                std::max(defined.length, 1U));
      break;
    case Type::Kind::record:
      types.add("typedef struct {} {{", c_type.name);
      if (defined.fields.empty()) types.add("char nothing;");
      define_members(defined.fields, c_type.fields);
      break;
    case Type::Kind::sum: define_sum(defined, c_type); break;
    default:
      types.add("typedef union {} {{\nlockstep_items any;", c_type.name);
      types.add("__extension__ struct {{\nconst {}* items;\nint64_t count;\n}};", element);
  }
  types.add("}} {};\n", c_type.name);
}

void File::describe_fields(const CType& owner, const std::vector<ir::Field>& fields,
                           const std::vector<std::string>& members, const std::string& path,
                           std::vector<std::string>& rows) {
  for (size_t index = 0; index < fields.size(); ++index) {
    const ir::Field& field = fields[index];
    rows.push_back(fmt::format("{{{}, offsetof({}, {}{}), {}, {}}}", chars(field.name), owner.name,
                               path, members[index], shape(field.type), field.omissible));
  }
}

std::string File::describe_cases(const Type& sum, const CType& c_type) {
  std::vector<std::string> cases;
  for (size_t index = 0; index < sum.cases.size(); ++index) {
    const ir::Case& each = sum.cases[index];
    const CType::Case& c_case = c_type.cases[index];
    std::vector<std::string> rows;
    describe_fields(c_type, sum.fields, c_type.fields, "", rows);
    describe_fields(c_type, each.fields, c_case.fields, "as." + c_case.member + ".", rows);
    const std::string label = c_type.label + "_" + c_case.member;
    const std::string record =
        rows.empty()
            ? shape(TypeId::unit)
            : table("lockstep_shape", "shape_" + label,
                    fmt::format(
                        ".kind = LOCKSTEP_SHAPE_RECORD, .unnamed = {}, .count = {}, .fields = {}",
                        sum.fields.empty() && is_positional(each.fields), rows.size(),
                        array("lockstep_field", "fields_" + label, rows)));
    cases.push_back(fmt::format("{{{}, 0, {}, false}}", chars(each.name), record));
  }
  return fmt::format("SUM, .unnamed = {}, .count = {}, .fields = {}", sum.bare, cases.size(),
                     array("lockstep_field", "cases_" + c_type.label, cases));
}

// The shape's kind, without its prefix, and the members that go with that.
std::string File::describe(TypeId id) {
  const Type& described = plan.types[id];
  const CType& c_type = plan.c_type(id);
  std::vector<std::string> rows;
  switch (described.kind) {
    case Type::Kind::boolean: return "BOOL";
    case Type::Kind::integer:
      return fmt::format("INTEGER, .least = {}, .most = {}", integer_literal(described.least),
                         integer_literal(described.most));
    case Type::Kind::text: return "TEXT";
    case Type::Kind::optional:
      describe_fields(c_type, {{"value", described.element}}, {"value"}, "", rows);
      return "OPTIONAL, .count = 1, .fields = " +
             array("lockstep_field", "fields_" + c_type.label, rows);
    case Type::Kind::record:
      describe_fields(c_type, described.fields, c_type.fields, "", rows);
      return fmt::format("RECORD, .unnamed = {}, .count = {}, .fields = {}",
                         described.name.empty() && is_positional(described.fields), rows.size(),
                         array("lockstep_field", "fields_" + c_type.label, rows));
    case Type::Kind::sum: return describe_cases(described, c_type);
    case Type::Kind::array:
      return fmt::format("ARRAY, .count = {}, .element = {}", described.length,
                         shape(c_type.element));
    case Type::Kind::list: return "LIST, .element = " + shape(c_type.element);
    default: return "MAP, .element = " + shape(c_type.element);
  }
}

std::string File::shape(TypeId id) {
  std::string& address = shapes_[id];
  if (!address.empty()) return address;
  const std::string& name = type(id);
  return address = table(
             "lockstep_shape", "shape_" + plan.c_type(id).label,
             fmt::format(".size = sizeof({}), .kind = LOCKSTEP_SHAPE_{}", name, describe(id)));
}

}  // namespace lockstep::emit
