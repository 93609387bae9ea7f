// Python's pickle format, as far as plain data goes. A name in a pickle means only what the caller says that it does.
import { damaged } from "../files.js";

export interface PickleMeanings {
  /** The value of a name such as `collections.OrderedDict`. A pickle can call only the functions that this returns. */
  named(name: string): unknown;
  /** The value of a reference to something that is kept outside the pickle. */
  persistent(id: unknown): unknown;
}

/** Reads pickles that follow one another. A dict becomes a `Map`, and a list or a tuple an array. */
export class PickleReader {
  /** Of the next byte. */
  position = 0;
  #stack: unknown[] = [];
  /** The stacks that marks have set aside. */
  #marked: unknown[][] = [];
  readonly #memo = new Map<number, unknown>();

  constructor(
    private readonly path: string,
    private readonly bytes: Buffer,
    private readonly meanings: PickleMeanings,
  ) {}

  next(): unknown {
    [this.#stack, this.#marked] = [[], []];
    this.#memo.clear();
    for (;;) {
      const opcode = this.#unsigned(1);
      if (opcode === 0x2e) return this.#pop(); // STOP
      if (this.#change(opcode)) continue;
      // Making a value may bring back a stack that was set aside.
      const value = this.#make(opcode);
      this.#stack.push(value);
    }
  }

  /** Follows an instruction that makes no value. False for any other. */
  #change(opcode: number): boolean {
    switch (opcode) {
      case 0x80: // PROTO
      case 0x95: // FRAME
        this.#take(opcode === 0x80 ? 1 : 8);
        return true;
      case 0x28: // MARK
        this.#marked.push(this.#stack);
        this.#stack = [];
        return true;
      case 0x71: // BINPUT
      case 0x72: // LONG_BINPUT
        this.#memo.set(this.#unsigned(opcode === 0x71 ? 1 : 4), this.#top());
        return true;
      case 0x94: // MEMOIZE
        this.#memo.set(this.#memo.size, this.#top());
        return true;
      case 0x61: // APPEND
      case 0x65: // APPENDS
        this.#append(opcode === 0x61 ? this.#last(1) : this.#sinceMark());
        return true;
      case 0x73: // SETITEM
      case 0x75: // SETITEMS
        this.#setItems(opcode === 0x73 ? this.#last(2) : this.#sinceMark());
        return true;
      case 0x62: // BUILD: a state dict has an attribute with its modules' versions, which is of no use here.
        this.#pop();
        if (!(this.#top() instanceof Map)) this.#fail("gives attributes to what has none");
        return true;
      default:
        return false;
    }
  }

  #make(opcode: number): unknown {
    switch (opcode) {
      case 0x4e: // NONE
        return null;
      case 0x88: // NEWTRUE
      case 0x89: // NEWFALSE
        return opcode === 0x88;
      case 0x4b: // BININT1
      case 0x4d: // BININT2
        return this.#unsigned(opcode === 0x4b ? 1 : 2);
      case 0x4a: // BININT
        return this.#take(4).readInt32LE();
      case 0x8a: // LONG1
        return integerOf(this.#take(this.#unsigned(1)));
      case 0x47: // BINFLOAT
        return this.#take(8).readDoubleBE();
      case 0x55: // SHORT_BINSTRING
      case 0x8c: // SHORT_BINUNICODE
        return this.#take(this.#unsigned(1)).toString();
      case 0x54: // BINSTRING
      case 0x58: // BINUNICODE
        return this.#take(this.#unsigned(4)).toString();
      case 0x7d: // EMPTY_DICT
        return new Map();
      case 0x29: // EMPTY_TUPLE
      case 0x5d: // EMPTY_LIST
        return [];
      case 0x85: // TUPLE1
      case 0x86: // TUPLE2
      case 0x87: // TUPLE3
        return this.#last(opcode - 0x84);
      case 0x74: // TUPLE
        return this.#sinceMark();
      case 0x68: // BINGET
      case 0x6a: // LONG_BINGET
        return this.#recall(this.#unsigned(opcode === 0x68 ? 1 : 4));
      case 0x63: // GLOBAL
        return this.#named([this.#line(), this.#line()]);
      case 0x93: // STACK_GLOBAL
        return this.#named(this.#last(2));
      case 0x52: // REDUCE
        return this.#call(this.#last(2));
      case 0x51: // BINPERSID
        return this.meanings.persistent(this.#pop());
      default:
        return this.#fail(`has the instruction 0x${opcode.toString(16)}, which no file of tensors needs,`);
    }
  }

  #named(parts: readonly unknown[]): unknown {
    if (parts.some((part) => typeof part !== "string")) this.#fail("has a name that is no text");
    return this.meanings.named(parts.join("."));
  }

  #call([callee, values]: readonly unknown[]): unknown {
    if (typeof callee !== "function" || !Array.isArray(values)) this.#fail("has a malformed call");
    return callee(values);
  }

  #recall(index: number): unknown {
    return this.#memo.has(index) ? this.#memo.get(index) : this.#fail("recalls a value that it never kept");
  }

  #append(items: readonly unknown[]): void {
    const list = this.#top();
    if (!Array.isArray(list)) this.#fail("appends to what is no list");
    for (const item of items) list.push(item);
  }

  #setItems(items: readonly unknown[]): void {
    const dict = this.#top();
    if (!(dict instanceof Map) || items.length % 2 !== 0) this.#fail("has a malformed dict");
    for (let at = 0; at < items.length; at += 2) dict.set(items[at], items[at + 1]);
  }

  #last(count: number): unknown[] {
    return this.#stack.length < count ? this.#fail("lacks a value") : this.#stack.splice(-count);
  }

  #pop(): unknown {
    return this.#last(1)[0];
  }

  #top(): unknown {
    return this.#stack.length === 0 ? this.#fail("lacks a value") : this.#stack.at(-1);
  }

  #sinceMark(): unknown[] {
    const items = this.#stack;
    this.#stack = this.#marked.pop() ?? this.#fail("lacks a mark");
    return items;
  }

  #take(length: number): Buffer {
    if (length > this.bytes.length - this.position) this.#fail("is cut off");
    this.position += length;
    return this.bytes.subarray(this.position - length, this.position);
  }

  #unsigned(length: number): number {
    return this.#take(length).readUIntLE(0, length);
  }

  #line(): string {
    const end = this.bytes.indexOf("\n", this.position);
    if (end < 0) this.#fail("is cut off");
    return this.#take(end + 1 - this.position)
      .toString()
      .slice(0, -1);
  }

  #fail(fault: string): never {
    throw damaged(this.path, `its pickle ${fault} at byte ${this.position}`);
  }
}

/** Little-endian, in two's complement. A bigint only where a number would not be exact. */
function integerOf(bytes: Buffer): number | bigint {
  const unsigned = bytes.reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
  const value = BigInt.asIntN(8 * bytes.length, unsigned);
  return Number.isSafeInteger(Number(value)) ? Number(value) : value;
}
