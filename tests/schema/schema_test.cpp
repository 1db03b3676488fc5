#include <gmock/gmock.h>

#include <map>

#include "schema/layout.h"

namespace lockstep {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::FieldsAre;

TypeRef u8() { return make_integer(1, false); }
TypeRef u16() { return make_integer(2, false); }
TypeRef text(size_t size) { return make_array(make_character(true), size); }
Field at(size_t offset, std::string name, TypeRef type) {
  return {std::move(name), std::move(type), offset * 8};
}

TypeRef entry() { return make_record(4, {at(0, "term", u8()), at(2, "value", u16())}); }
TypeRef batch() {
  return make_record(2, {at(0, "count", u8()), at(2, "entries", make_flexible_array(entry()))});
}
TypeRef maybe(const TypeRef& payload) {
  return make_optional(payload->size + 1, at(0, "", payload),
                       at(payload->size, "", make_boolean()));
}
TypeRef message() {
  const TypeRef kind = make_enum(1, false, {{"MSG_ASK", 0}, {"MSG_TELL", 1}, {"MSG_BYE", 2}});
  const TypeRef body = make_union(3, {at(0, "ask", u8()), at(0, "tell", u16())});
  return make_record(4, {at(0, "kind", kind), at(1, "", body)});
}

std::string shown(const TypeRef& type, const std::string& bytes) {
  return to_text(decode(type, bytes));
}

std::string stray(const TypeRef& type, const std::string& bytes) {
  return find_stray_bits(type, bytes).value_or(Place{"none"}).words;
}

TEST(Decode, Scalars) {
  EXPECT_EQ(shown(u8(), "A"), "65");
  EXPECT_EQ(shown(make_integer(2, true), "\xfe\xff"), "-2");
  EXPECT_EQ(shown(make_integer(8, false), std::string(8, '\xff')), "18446744073709551615");
  EXPECT_EQ(shown(make_integer(16, true), std::string(15, '\0') + "\x80"),
            "-170141183460469231731687303715884105728");
  EXPECT_EQ(shown(make_boolean(), "\1"), "true");
  EXPECT_EQ(shown(make_boolean(), "\2"), "2");
  EXPECT_EQ(shown(make_enum(1, true, {{"BACK", UINT64_MAX}}), "\xff"), "BACK");
  EXPECT_EQ(shown(make_enum(1, true, {{"BACK", UINT64_MAX}}), "\xfe"), "-2");
  EXPECT_EQ(shown(make_floating(4), "\0\0\0\x80"s), "-0");
  EXPECT_EQ(shown(make_floating(4), "\1\0\xc0\x7f"s), "nan<0100c07f>");
  EXPECT_EQ(shown(make_pointer(), "\x10\x20\0\0\0\0\0\0"s), "0x2010");
}

TEST(Decode, PlainBytes) {
  EXPECT_EQ(shown(nullptr, ""), "{}");
  EXPECT_EQ(shown(nullptr, "\1\2\3\4\5"), "<01020304 05>");
  EXPECT_EQ(shown(nullptr, std::string(4096, '\0')),
            "[<00000000 00000000 00000000 00000000> x 256]");
}

TEST(Decode, CharactersAreTextOnlyIfNothingIsLost) {
  EXPECT_EQ(shown(text(4), "a\"\n\0"s), R"("a\"\n")");
  EXPECT_EQ(shown(text(2), "é"), "\"é\"");
  EXPECT_EQ(shown(text(3), "a\0b"s), "[97, 0, 98]");
  EXPECT_EQ(shown(text(2), "\1\0"s), "[1, 0]");
  for (const std::string& invalid : {"\xc3("s, "\xc0\x80"s, "\xed\xa0\x80"s, "\xf4\x90\x80\x80"s}) {
    EXPECT_EQ(decode(text(invalid.size()), invalid).kind, Value::Kind::array);
  }
  EXPECT_EQ(shown(make_flexible_array(make_character(true)), "a\0"s), R"("a\x00")");
}

TEST(Decode, AnyLength) {
  EXPECT_EQ(shown(entry(), "\1\0\2"s), "{term: 1, value: <02>, (size): 3}");
  EXPECT_EQ(shown(entry(), "\1\0\2\0\7"s), "{term: 1, value: 2, (extra): <07>}");
  EXPECT_EQ(shown(u8(), "\1\2"), "{(value): 1, (extra): <02>}");
  EXPECT_EQ(shown(batch(), "\0\0"s), "{count: 0, entries: []}");
  EXPECT_EQ(shown(batch(), "\1\0\3\0\4\0"s), "{count: 1, entries: [{term: 3, value: 4}]}");
}

TEST(Decode, ATagPicksTheMemberOfAUnionIfThatHidesNothing) {
  EXPECT_EQ(shown(message(), "\0\5\0\0"s), "{kind: MSG_ASK, ask: 5}");
  EXPECT_EQ(shown(message(), "\1\5\0\0"s), "{kind: MSG_TELL, tell: 5}");
  EXPECT_EQ(shown(message(), "\0\5\1\0"s), "{kind: MSG_ASK, ask: 5, tell: 261}");
  EXPECT_EQ(shown(message(), "\2\0\0\0"s), "{kind: MSG_BYE, ask: 0, tell: 0}");
}

TEST(Decode, Optionals) {
  EXPECT_EQ(shown(maybe(u8()), "\0\0"s), "nullopt");
  EXPECT_EQ(shown(maybe(u8()), "\0\1"s), "0");
  EXPECT_EQ(shown(maybe(u8()), "\5\0"s), "{has_value: false, value: 5}");
}

// Every string of up to six bytes over a small alphabet, unless it sets padding.
TEST(Decode, UnequalBytesGiveUnequalText) {
  std::vector<std::string> inputs = {""};
  for (size_t i = 0; inputs[i].size() < 6; ++i) {
    for (const char byte : {'\0', '\1', 'a', '\xff'}) inputs.push_back(inputs[i] + byte);
  }
  const TypeRef bits = make_record(2, {{"a", make_integer(2, true), 0, 3}, {"b", u16(), 3, 13}});
  const TypeRef base = make_record(1, {at(0, "x", u8())});
  for (const TypeRef& type :
       {TypeRef(), entry(), batch(), message(), bits, text(3), make_array(text(2), 2),
        make_floating(4), make_flexible_array(make_character(true)), maybe(maybe(maybe(u8()))),
        make_record(2, {at(0, "", base), at(1, "x", u8())}), make_array(make_record(0, {}), 3)}) {
    std::map<std::string, std::string> sources;
    for (const std::string& bytes : inputs) {
      if (find_stray_bits(type, bytes)) continue;
      const auto [earlier, is_new] = sources.emplace(shown(type, bytes), bytes);
      ASSERT_TRUE(is_new) << earlier->first << " from " << testing::PrintToString(bytes) << " and "
                          << testing::PrintToString(earlier->second);
    }
  }
}

TEST(Places, NameFieldsAndPadding) {
  const TypeRef node = make_record(
      12, {at(0, "log", make_array(entry(), 2)), {"low", u8(), 64, 3}, {"high", u8(), 67, 2}});
  EXPECT_THAT(locate(node, 7, 1), FieldsAre("field `log[1].value`", false));
  EXPECT_THAT(locate(node, 5, 1), FieldsAre("the padding after `log[1].term`", true));
  EXPECT_THAT(locate(node, 8, 0x10), FieldsAre("field `high`", false));
  EXPECT_THAT(locate(node, 8, 0x20), FieldsAre("the padding after `high`", true));
  EXPECT_THAT(locate(node, 12, 1), FieldsAre("byte 12", false));
  EXPECT_THAT(locate(nullptr, 7, 1), FieldsAre("byte 7", false));
  EXPECT_THAT(locate(batch(), 12, 1), FieldsAre("field `entries[2].value`", false));
}

TEST(Places, StrayBits) {
  EXPECT_EQ(stray(nullptr, "\1"), "none");
  EXPECT_EQ(stray(entry(), "\xff\0\xff\xff\xff"s), "none");
  EXPECT_EQ(stray(entry(), "\0\1"s), "the padding after `term`");
  EXPECT_EQ(stray(make_record(1, {}), "\1"), "the padding at byte 0");
  EXPECT_EQ(stray(batch(), "\2\0\1\0\1\1\1\1\1\1"s), "the padding after `entries[1].term`");
  EXPECT_EQ(stray(message(), "\0\1\1\0"s), "none");
  EXPECT_EQ(stray(message(), "\0\1\1\1"s), "the padding after `tell`");

  const std::string address = "\1\0\0\0\0\0\0\0"s;
  const Field pointer = at(0, "next", make_pointer());
  EXPECT_THAT(*find_stray_bits(make_record(8, {pointer}), address),
              FieldsAre("field `next`", false));
  EXPECT_EQ(stray(make_union(8, {pointer, at(0, "id", make_integer(8, false))}), address), "none");
  EXPECT_EQ(stray(make_union(8, {pointer, at(0, "other", make_pointer())}), address),
            "field `next`");
}

TEST(Places, TheMaskAgreesWithTheFieldsOnEveryBit) {
  const TypeRef type = make_record(
      40, {at(1, "log", make_array(entry(), 5)), at(22, "last", message()), {"bit", u8(), 211, 1}});
  for (size_t bit = 0; bit < type->size * 8; ++bit) {
    std::string bytes(type->size, '\0');
    const auto mask = static_cast<uint8_t>(1U << (bit % 8));
    bytes[bit / 8] = static_cast<char>(mask);
    EXPECT_EQ(find_stray_bits(type, bytes).has_value(), locate(type, bit / 8, mask).padding) << bit;
  }
}

TEST(Text, FoldsRuns) {
  EXPECT_EQ(shown(make_array(u8(), 16), "\1\2" + std::string(14, '\0')), "[1, 2, 0 x 14]");
  EXPECT_EQ(shown(make_array(u8(), 3), "\1\1\1"), "[1, 1, 1]");
  EXPECT_EQ(shown(make_array(entry(), 2), std::string(8, '\0')), "[{term: 0, value: 0} x 2]");
}

TEST(Changes, AreTheSmallestPartsThatDiffer) {
  const auto world = [](const std::string& log, int64_t queued) {
    Value inbox = Value::queue();
    inbox.items = {Value::integer(1), Value::integer(queued)};
    return Value().add("state", decode(batch(), log)).add("inbox", inbox);
  };
  Value before = world("\1\0\3\0\4\0"s, 2);
  Value after = world("\1\0\5\0\4\0\6\0\7\0"s, 3);
  EXPECT_THAT(changes(before, before), ElementsAre());
  before.add("timer", Value::symbol("ELECTION"));
  after.add("reply", Value::integer(9));
  EXPECT_THAT(changes(before, after),
              ElementsAre(FieldsAre("state.entries[0].term", "3", "5"),
                          FieldsAre("state.entries[1]", "", "{term: 6, value: 7}"),
                          FieldsAre("inbox", "[1, 2]", "[1, 3]"),
                          FieldsAre("timer", "ELECTION", ""), FieldsAre("reply", "", "9")));
}

}  // namespace
}  // namespace lockstep
