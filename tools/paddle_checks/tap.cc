// Loaded before paddle is imported, so that it stands in front of two of Paddle's functions. It forwards each call,
// and reports the no-need-buffer names and the program on either side of the inplace pass.
#include <dlfcn.h>
#include <ctime>
#include <set>
#include <sstream>
#include <string>

#define CREATE_INPLACE_PASS _ZN3pir17CreateInplacePassERKSt3setINSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEESt4lessIS6_ESaIS6_EE
#define RUN_PASSES _ZN3pir11PassManager3RunEPNS_7ProgramE
#define QUOTED(name) #name
#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(paddle, QUOTED(function)))

static void* paddle;
static void (*report)(const char* names, const char* before, const char* after);
static std::string names;
static bool next_run_is_inplace;

static std::string printed(void* program) {
  std::ostringstream text;
  reinterpret_cast<void (*)(void*, std::ostream&)>(dlsym(paddle, "_ZNK3pir7Program5PrintERSo"))(program, text);
  return text.str();
}

static double thread_seconds() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

extern "C" {
double inplace_seconds;  // CPU time of the pass's latest run

void start(void* library, decltype(report) callback) {
  paddle = library;
  report = callback;
}

void* CREATE_INPLACE_PASS(void* result, const std::set<std::string>* no_need_buffer) {
  names.clear();
  for (auto& name : *no_need_buffer) names += name + "\n";
  next_run_is_inplace = true;
  return REAL(CREATE_INPLACE_PASS)(result, no_need_buffer);
}

bool RUN_PASSES(void* manager, void* program) {
  if (!next_run_is_inplace) return REAL(RUN_PASSES)(manager, program);
  next_run_is_inplace = false;
  std::string before = printed(program);
  double start = thread_seconds();
  bool succeeded = REAL(RUN_PASSES)(manager, program);
  inplace_seconds = thread_seconds() - start;
  report(names.c_str(), before.c_str(), printed(program).c_str());
  return succeeded;
}
}
