// A plugin that uses no kit and only Extism's stock imports. It lists whatever
// its "tools" setting lists, and most of its tools misbehave.
typedef unsigned long long u64;
#define IMPORT(m, n) __attribute__((import_module(m), import_name(#n))) n
#define ENV(n) IMPORT("extism:host/env", n)
#define USER(n) IMPORT("extism:host/user", n)
#define WASI(n) IMPORT("wasi_snapshot_preview1", n)
u64 ENV(input_length)(void);
int ENV(input_load_u8)(u64);
u64 ENV(input_load_u64)(u64);
u64 ENV(alloc)(u64);
void ENV(free)(u64);
u64 ENV(length)(u64);
int ENV(load_u8)(u64);
u64 ENV(load_u64)(u64);
void ENV(store_u8)(u64, int);
void ENV(store_u64)(u64, u64);
void ENV(output_set)(u64, u64);
void ENV(error_set)(u64);
u64 ENV(config_get)(u64);
u64 ENV(var_get)(u64);
void ENV(var_set)(u64, u64);
void ENV(log_warn)(u64);
u64 ENV(http_request)(u64, u64);
u64 USER(shell_list)(u64);
void USER(block_read)(u64, void *, int);
void WASI(proc_exit)(int);
int WASI(random_get)(void *, int);
int WASI(fd_write)(int, void *, int, int *);
int WASI(poll_oneoff)(void *, void *, int, int *);

static char in[1 << 16], out[1 << 16];
static const char *name, *args;
static int args_size, calls;

static int size_of(const char *s) {
  int n = 0;
  while (s[n]) n++;
  return n;
}
static u64 block(const char *s, int n) {
  u64 at = alloc(n);
  int i = 0;
  for (; i + 8 <= n; i += 8) store_u64(at + i, *(u64 *)(s + i));
  for (; i < n; i++) store_u8(at + i, s[i]);
  return at;
}
static u64 text(const char *s) { return block(s, size_of(s)); }
static int reply(u64 at) {
  output_set(at, length(at));
  return 0;
}
// structured replies with a block as its structuredContent.
static int structured(u64 at) {
  int used = 0, n = length(at), i = 0;
  for (const char *p = "{\"structuredContent\":"; *p; p++) out[used++] = *p;
  for (; i + 8 <= n; i += 8) *(u64 *)(out + used + i) = load_u64(at + i);
  for (; i < n; i++) out[used + i] = load_u8(at + i);
  out[used + n] = '}';
  return reply(block(out, used + n + 1));
}
static int is(const char *tool) {
  const char *p = name;
  while (*tool) if (*p++ != *tool++) return 0;
  return *p == '"';
}
static char *grow(int mib) { return (char *)(__builtin_wasm_memory_grow(0, mib * 16) << 16); }

#define OPAQUE __attribute__((optnone, noinline)) static
OPAQUE int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
static int dive(int n) {
  static int (*volatile again)(int) = dive;
  return again(n + 1) + 1;
}
static int (*volatile poll)(void *, void *, int, int *);
#define TIMES8(x) x x x x x x x x

__attribute__((export_name("list_tools"))) int list_tools(void) {
  if (config_get(text("listAsks"))) log_warn(shell_list(text("{}")));
  if (config_get(text("listTraps"))) __builtin_trap();
  return reply(config_get(text("tools")));
}

__attribute__((export_name("call_tool"))) int call_tool(void) {
  int n = input_length(), i = 0, written;
  if (n >= sizeof in) return reply(text("{\"isError\":true}"));
  for (; i + 8 <= n; i += 8) *(u64 *)(in + i) = input_load_u64(i);
  for (; i < n; i++) in[i] = input_load_u8(i);
  // The host's input has a fixed layout, in either of its two shapes.
  int older = in[2] == 'p';
  for (args = name = in + (older ? 19 : 20); *args != ':';) args++;
  args_size = in + n - ++args - (older ? 2 : 34);
  calls++;

  if (is("input")) return structured(block(in, n));
  if (is("relay")) return structured(shell_list(block(args, args_size)));
  if (is("verbatim")) return reply(shell_list(block(args, args_size)));
  if (is("config")) return reply(config_get(block(args + 1, args_size - 2)));
  if (is("abi")) log_warn(config_get(text("shellhost.abi")));
  if (is("count")) {
    char json[] = "{\"calls\":0}";
    json[9] += calls;
    return structured(text(json));
  }
  if (is("remember")) var_set(text("key"), block(args, args_size));
  if (is("recall")) return structured(var_get(text("key")));
  if (is("fat")) __builtin_memset(grow(32), 1, 32 << 20);

  if (is("spin")) for (volatile int i = 0;; i++) {}
  if (is("recurse")) return fib(80);
  if (is("fill")) {
    char *volatile p = grow(16);
    volatile int size = 16 << 20;
    TIMES8(TIMES8(TIMES8(__builtin_memset(p, 1, size);)))
    for (;;) __builtin_memset(p, 1, size);
  }
  if (is("random")) for (char *p = grow(16);;) random_get(p, 16 << 20);
  if (is("poll")) for (char *p = grow(16);;) poll_oneoff(p, p + (8 << 20), 100000, &written);
  if (is("pollByTable")) {
    poll = poll_oneoff;
    for (char *p = grow(16);;) poll(p, p + (8 << 20), 100000, &written);
  }
  if (is("sleep")) {
    u64 hour[6] = {0, 0, 1, 3600000000000}, event[4];
    poll_oneoff(hour, event, 1, &written);
  }
  if (is("pester")) for (u64 request = text("{}");;) free(shell_list(request));
  if (is("manyBlocks")) for (;;) alloc(1);
  if (is("logForever")) for (;;) log_warn(text("again"));
  if (is("printForever")) for (int iov[] = {(int)grow(1), 1 << 20};;) fd_write(1, iov, 1, &written);

  if (is("dive")) return dive(0);
  if (is("grow")) {
    while (__builtin_wasm_memory_grow(0, 16) != -1ul) {}
    __builtin_trap();
  }
  if (is("hoard")) for (;;) alloc(1 << 20);
  if (is("hugeBlock")) alloc(1ull << 32 | 8);
  if (is("hoardVars")) for (int i = 0;; i++) var_set(block((char *)&i, 4), alloc(1 << 10));
  if (is("hugeReply")) return reply(alloc(33 << 20));
  if (is("hugeRequest")) return structured(shell_list(alloc(9 << 20)));
  if (is("badRequest")) return structured(shell_list(1ull << 40));
  if (is("badLoad")) load_u64(1ull << 32);
  if (is("badOutput")) { output_set(1ull << 32, 2); return 0; }
  if (is("badAddress")) block_read(text("x"), (void *)-1, 1);
  if (is("corrupt")) {
    // A block's size lies just before it. With -12 there, the kernel's walk stands still.
    u64 at = alloc(8);
    store_u64(at - 8, -12);
    alloc(8);
  }
  if (is("overrun")) store_u64(alloc(8) + 1, -1);
  if (is("useAfterFree")) {
    u64 at = text("some bytes");
    free(at);
    store_u8(at, 1);
  }
  if (is("http")) http_request(text("{\"url\":\"http://plugin.invalid/\"}"), 0);
  if (is("trap")) __builtin_trap();
  if (is("exit")) { reply(text("{\"content\":[]}")); proc_exit(0); }
  if (is("code")) return reply(text("{\"content\":[]}")) + 7;
  if (is("error")) error_set(text("no such branch"));
  if (is("print")) fd_write(1, (int[]){(int)"hello", 5}, 1, &written);
  return reply(text("{\"content\":[]}"));
}
