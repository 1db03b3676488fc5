#include <gtest/gtest.h>
#include <lockstep/verify.h>

#include <string>

LOCKSTEP_DECLARE_MODEL(counter);

TEST(Counter, IsRightWithoutCrashes) {
  const auto result = lockstep::verify(lockstep_model_counter, {"crashes=0"});
  EXPECT_EQ(result->verdict, LOCKSTEP_PASS) << result->text;
  EXPECT_EQ(result->states, 4U);
}

TEST(Counter, ForgetsInACrash) {
  const auto result = lockstep::verify(lockstep_model_counter, {"crashes=1"});
  EXPECT_EQ(result->verdict, LOCKSTEP_VIOLATION) << result->text;
  EXPECT_STREQ(result->violated, "counts_every_reply");
  EXPECT_EQ(result->trace_length, 3U);
  EXPECT_NE(std::string(result->text).find("requests_served"), std::string::npos) << result->text;
}
