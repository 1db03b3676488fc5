#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <random>

#include "base/error.h"
#include "program/codec.h"
#include "program/invoker.h"
#include "runtime/conversion.h"
#include "runtime/shape.h"

namespace lockstep {
namespace {

using ir::Integer;
using ir::TypeId;
using Kind = ir::Type::Kind;
using namespace std::string_literals;

constexpr Integer widest = ~(Integer{1} << 127);

// The order of values, with no encoding.
int compare(const Datum& left, const Datum& right) {
  if (left.number != right.number) return left.number < right.number ? -1 : 1;
  if (left.text != right.text) return left.text < right.text ? -1 : 1;
  for (size_t at = 0; at < std::min(left.items.size(), right.items.size()); ++at) {
    if (const int order = compare(left.items[at], right.items[at])) return order;
  }
  return (left.items.size() > right.items.size()) - (left.items.size() < right.items.size());
}

struct Generator {
  size_t below(size_t end) { return random() % end; }

  std::vector<ir::Field> fields(int depth, const std::string& prefix, size_t least) {
    std::vector<ir::Field> all(least + below(3));
    for (size_t at = 0; at < all.size(); ++at) all[at] = {prefix + std::to_string(at), type(depth)};
    return all;
  }

  TypeId type(int depth) {
    ir::Type made{.kind = static_cast<Kind>(below(depth == 0 ? 3 : 9))};
    switch (made.kind) {
      case Kind::boolean: return TypeId::boolean;
      case Kind::text: return TypeId::text;
      case Kind::integer:
        made.most = widest >> below(127);
        made.least = below(2) == 0 ? 0 : ~made.most;
        break;
      case Kind::record: made.fields = fields(depth - 1, below(2) == 0 ? "" : "field", 1); break;
      case Kind::sum:
        if (below(3) == 0) made.fields = fields(depth - 1, "shared", 0);
        for (const char* name : {"Open", "Shut", "Ajar"}) {
          made.cases.push_back({name, fields(depth - 1, below(2) == 0 ? "" : "own", 0)});
        }
        break;
      case Kind::map: made.key = type(depth - 1); [[fallthrough]];
      default:
        made.length = made.kind == Kind::array ? below(3) : 0;
        made.element = type(depth - 1);
        if (made.kind == Kind::optional && types[made.element].kind == made.kind) {
          return made.element;
        }
    }
    return types.add(made);
  }

  Datum map(const ir::Type& type) {
    std::vector<Datum> keys(below(4));
    for (Datum& key : keys) key = value(type.key);
    std::ranges::sort(keys, [](const Datum& a, const Datum& b) { return compare(a, b) < 0; });
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    Datum datum;
    for (const Datum& key : keys) datum.items.insert(datum.items.end(), {key, value(type.element)});
    return datum;
  }

  Datum value(TypeId id) {
    const ir::Type& type = types[id];
    const std::string letters[] = {"a", "b", "\0"s, "\1", "\"", "\\", "\n", "é", "\U0001F600"};
    Datum datum;
    size_t elements = 0;
    switch (type.kind) {
      case Kind::boolean: datum.number = below(2); break;
      case Kind::integer:
        datum.number = below(2) == 0 ? widest : ((Integer{random()} << 63) ^ random());
        datum.number = std::min(datum.number >> below(128), type.most);
        if (type.least < 0 && below(2) == 0) datum.number = ~datum.number;
        break;
      case Kind::text:
        for (size_t left = below(4); left > 0; --left) datum.text += letters[below(9)];
        break;
      case Kind::map: return map(type);
      case Kind::sum: datum.number = below(3); break;
      case Kind::optional: elements = below(2); break;
      case Kind::list: elements = below(4); break;
      default: elements = type.length;
    }
    for (const auto& field : fields_of(type, datum.number)) {
      datum.items.push_back(value(field.type));
    }
    while (elements-- > 0) datum.items.push_back(value(type.element));
    return datum;
  }

  std::mt19937_64 random{1};
  ir::Types types = ir::basic_types();
};

TEST(Codec, RoundTripsAndKeepsOrder) {
  Generator generator;
  const ir::Types& types = generator.types;
  for (int round = 0; round < 5000; ++round) {
    const TypeId type = generator.type(round % 4);
    const Datum left = generator.value(type);
    const Datum right = generator.value(type);
    const std::string json = json_text(types, type, left);
    SCOPED_TRACE(json + " and " + json_text(types, type, right));
    const std::string bytes = encode(types, type, left);
    ASSERT_EQ(decode(types, type, bytes), left);
    ASSERT_EQ(parse_json(types, type, json), left);
    ASSERT_EQ(parse_word(types, type, result_text(types, type, left), "it"), left);
    ASSERT_EQ(std::clamp(bytes.compare(encode(types, type, right)), -1, 1), compare(left, right));
    const Datum zero = zero_of(types, type);
    ASSERT_EQ(decode(types, type, encode(types, type, zero)), zero);
  }
}

TEST(Codec, AcceptsOnlyTheOneEncoding) {
  Generator generator;
  const ir::Types& types = generator.types;
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    const TypeId type = generator.type(round % 3);
    std::string bytes = encode(types, type, generator.value(type));
    const size_t at = generator.below(bytes.size() + 1);
    bytes.replace(at, generator.below(2), generator.below(2),
                  "\0\1\x7f\x80\x81\xff"[generator.below(6)]);
    try {
      ASSERT_EQ(encode(types, type, decode(types, type, bytes)), bytes);
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(StoreShape, IsReadBackAndConvertsToItself) {
  Generator generator;
  for (int round = 0; round < 300; ++round) {
    generator.types = ir::basic_types();
    const TypeId type = generator.type(3);
    const std::string description =
        describe({generator.types, {{"C.slot", {"map", TypeId::text, type}}}});
    const StoreShape read = read_shape(description);
    ASSERT_EQ(describe(read), description);
    Conversion conversion(read.types, generator.types);
    const TypeId stored = read.slots.at("C.slot").value;
    const Datum datum = generator.value(type);
    ASSERT_TRUE(conversion.keeps_bytes(stored, type)) << description;
    ASSERT_EQ(conversion.convert(stored, type, datum), datum) << description;
  }
}

class Forms : public testing::Test {
 protected:
  std::string reprinted(TypeId type, std::string_view word) const {
    try {
      return result_text(types, type, parse_word(types, type, word, "it"));
    } catch (const Error& error) {
      return "error: "s + error.what();
    }
  }

  ir::Types types = ir::basic_types();
  TypeId small = types.add({.kind = Kind::integer, .least = -3, .most = 255});
  TypeId note = types.add({.kind = Kind::optional, .element = TypeId::text});
  TypeId list = types.add({.kind = Kind::list, .element = small});
  TypeId named = types.add({.kind = Kind::map, .element = small, .key = TypeId::text});
  TypeId paired = types.add({.kind = Kind::map, .element = note, .key = small});
  TypeId record = types.add({.fields = {{"items", list}, {"note", note, true}, {"why", note}}});
  TypeId sum =
      types.add({.kind = Kind::sum,
                 .name = "Payment",
                 .cases = {{"Open"}, {"Paid", {{"by", TypeId::text}}}, {"Lost", {{"0", small}}}}});
  TypeId bare = types.add({.kind = Kind::sum,
                           .bare = true,
                           .cases = {{"a", {{"0", TypeId::text}}}, {"b", {{"0", list}}}}});
};

TEST_F(Forms, BytesAreThoseOfTheHeader) {
  EXPECT_EQ(encode(types, TypeId::integer, {0}), "\x80");
  EXPECT_EQ(encode(types, TypeId::integer, {256}), "\x82\x01\0"s);
  EXPECT_EQ(encode(types, TypeId::integer, {-1}), "\x7f");
  EXPECT_EQ(encode(types, TypeId::integer, {-257}), "\x7d\xfe\xff");
  EXPECT_EQ(encode(types, TypeId::text, {.text = "a\0"s}), "a\0\xff\0\0"s);
  EXPECT_EQ(encode(types, named, {.items = {{.text = "b"}, {1}, {.text = "a"}, {0}}}),
            "\1a\0\0\x80\1b\0\0\x81\1\0"s);
}

TEST_F(Forms, WordsArePrintedAndRefused) {
  const std::tuple<TypeId, std::string, std::string> cases[] = {
      {TypeId::text, "\"a\" b", "\"a\" b"},
      {TypeId::unit, "null", "null"},
      {note, "null", "null"},
      {named, R"({"b":1,"a":-3})", R"({"a": -3, "b": 1})"},
      {paired, R"([[2,null],[1,"x"]])", R"([[1, "x"], [2, null]])"},
      {record, R"({"items":[1,2]})", R"({"items": [1, 2], "why": null})"},
      {sum, "\"Open\"", "Open"},
      {sum, R"({"Paid":{"by":"é\n"}})", R"({"Paid": {"by": "é\n"}})"},
      {sum, R"({"Lost":[7]})", R"({"Lost": [7]})"},
      {bare, "[1,2]", "[1, 2]"},
      {bare, "[1,", "[1,"},
      {TypeId::text, "\xff", "error: it is not UTF-8 text"},
      {TypeId::boolean, "1", "error: it must be true or false, not 1"},
      {TypeId::integer, "ten", "error: it must be a whole number, not \"ten\""},
      {small, "256", "error: it must be a whole number from -3 to 255, not 256"},
      {list, "[1.0]", "error: `[0]` in it must be a whole number from -3 to 255, not 1.0"},
      {list, "[340282366920938463463374607431768211457]",
       "error: `[0]` in it must be a whole number from -3 to 255, not "
       "340282366920938463463374607431768211457"},
      {record, R"({"items":[1,"2"]})",
       "error: `items[1]` in it must be a whole number from -3 to 255, not \"2\""},
      {record, "{}", "error: `items` in it is missing"},
      {record, R"({"itms":[]})", "error: it has an unknown field `itms`; did you mean `items`?"},
      {record, R"({"items":[],"items":[]})", "error: `items` in it is given twice"},
      {named, R"({"a":1,"a":1})", "error: `a` in it is given twice"},
      {paired, "[[1,null],[1,null]]", "error: `[1]` in it repeats a key"},
      {sum, "Opne", "error: it has an unknown case `Opne`; did you mean `Open`?"},
      {sum, "Lost", R"(error: it needs the fields of `Lost`, as in {"Lost": [...]})"},
      {list, "[]\0x"s, "error: it is not valid JSON: it holds a zero byte"},
      {list, std::string(100'000, '['),
       "error: it is not valid JSON: it nests more than 1000 levels deep"}};
  for (const auto& [type, word, expected] : cases) EXPECT_EQ(reprinted(type, word), expected);
  for (const char* word : {"[1] 2", "[1e999]", R"(["\ud800"])"}) {
    EXPECT_TRUE(reprinted(list, word).starts_with("error: it is not valid JSON: ")) << word;
  }
}

// Hand-written stand-ins for compiled code, which run what a test puts in `body`.
class Hosting : public testing::Test {
 protected:
  static lockstep_bytes bytes(std::string_view text) { return {text.data(), text.size()}; }
  static void entry(lockstep_call* call, lockstep_result*) { body(call); }

  Hosting() { program.functions.add({}); }

  static inline std::function<void(lockstep_call*)> body;
  ir::Program program;
  Invoker invoker{program, {entry}, 0xa5};
  MemoryStore store;
};

TEST_F(Hosting, WritesLieOverTheStore) {
  std::mt19937 random(1);
  const auto any_key = [&] { return "abc"s[random() % 3] + "\0"s + std::to_string(random() % 6); };
  for (int round = 0; round < 300; ++round) {
    auto twin = store.entries;
    body = [&](lockstep_call* call) {
      for (int step = 0; step < 12; ++step) {
        const std::string key = any_key();
        if (random() % 2 == 0) {
          lockstep_put(call->context, bytes(key),
                       bytes(twin[key] = std::string(random() % 2, 'v')));
        } else {
          twin.erase(key);
          lockstep_erase(call->context, bytes(key));
        }
        const std::string sought = any_key();
        EXPECT_EQ(lockstep_get(call->context, bytes(sought)).data != nullptr,
                  twin.contains(sought));
        const auto above = twin.upper_bound(sought);
        const lockstep_bytes next = lockstep_next_key(call->context, bytes(sought));
        EXPECT_EQ(std::string_view(static_cast<const char*>(next.data), next.size),
                  above != twin.end() && above->first[0] == sought[0] ? above->first : "");
      }
    };
    const Returned returned = invoker.invoke({.store = &store});
    for (const auto& [key, value] : returned.writes) EXPECT_NE(store.get(key), value);
    store.apply(returned.writes);
    ASSERT_EQ(store.entries, twin);
  }
}

TEST_F(Hosting, FailuresOfTheHostEndTheCallAndNoOther) {
  static bool went_on = false;
  body = [](lockstep_call* call) {
    lockstep_put(call->context, bytes("key"), bytes("value"));
    call->ask(call, 0, {});
    lockstep_scratch(call->context, UINT64_MAX - 3);
    went_on = true;
  };
  const auto refuse = [](auto, auto) -> std::optional<std::string> { throw std::domain_error(""); };
  EXPECT_THROW(invoker.invoke({.ask = refuse}), std::domain_error);
  EXPECT_THROW(invoker.invoke({}), Exhausted);
  EXPECT_FALSE(went_on);
  body = [](lockstep_call* call) {
    for (const size_t size : {1, 300'000, 17}) {
      auto* memory = static_cast<uint8_t*>(lockstep_scratch(call->context, size));
      EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % 16, 0U);
      EXPECT_EQ(std::count(memory, memory + size, 0xa5), size);
      std::memset(memory, 0, size);
    }
  };
  for (int round = 0; round < 2; ++round) EXPECT_EQ(invoker.invoke({}), Returned{});
}

}  // namespace
}  // namespace lockstep
