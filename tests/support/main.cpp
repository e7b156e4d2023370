#include <ATen/Context.h>
#include <gmock/gmock.h>

#include <cstdlib>

namespace {

/// Gives each test the same random numbers, whichever tests ran before it.
class Reseed : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override { at::manual_seed(1); }
};

}  // namespace

int main(int argc, char** argv) {
  setenv("RC_PARAMS", "seed=1 max_success=200", /*replace=*/0);  // For RapidCheck.
  testing::InitGoogleMock(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new Reseed);
  return RUN_ALL_TESTS();
}
