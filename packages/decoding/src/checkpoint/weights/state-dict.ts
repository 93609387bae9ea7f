// What the names in a pickle of torch's tensors stand for. Each gives a description, and none runs anything of torch's.
import { SteerbeamError } from "@steerbeam/core-native";
import { quote } from "../../validate.js";
import { damaged } from "../files.js";
import type { PickleMeanings } from "./pickle.js";
import { type StoredTensor, spanOf } from "./stored.js";
import { elementsOf } from "./tensor.js";

class ElementType {
  constructor(
    readonly dtype: string,
    readonly bytes: number,
  ) {}
}

/** A run of elements in the file, which tensors may share. */
export class Storage {
  constructor(
    readonly key: string,
    readonly type: ElementType,
    readonly length: number,
  ) {}

  get bytes(): number {
    return this.length * this.type.bytes;
  }
}

/** `offset` and `strides` count elements. */
class View {
  constructor(
    readonly storage: Storage,
    readonly offset: number,
    readonly shape: readonly number[],
    readonly strides: readonly number[],
  ) {}

  get isRowMajor(): boolean {
    return this.shape.every(
      (size, axis) => size === 1 || this.strides[axis] === elementsOf(this.shape.slice(axis + 1)),
    );
  }
}

const STORAGE_TYPES = new Map([
  ["torch.DoubleStorage", new ElementType("F64", 8)],
  ["torch.FloatStorage", new ElementType("F32", 4)],
  ["torch.HalfStorage", new ElementType("F16", 2)],
  ["torch.BFloat16Storage", new ElementType("BF16", 2)],
  ["torch.LongStorage", new ElementType("I64", 8)],
  ["torch.IntStorage", new ElementType("I32", 4)],
  ["torch.ShortStorage", new ElementType("I16", 2)],
  ["torch.CharStorage", new ElementType("I8", 1)],
  ["torch.ByteStorage", new ElementType("U8", 1)],
  ["torch.BoolStorage", new ElementType("BOOL", 1)],
]);
const MOST_AXES = 8;

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;
const isAxes = (value: unknown): value is number[] =>
  Array.isArray(value) && value.length <= MOST_AXES && value.every(isCount);

export class StateDict implements PickleMeanings {
  /** Every storage that the pickle has referred to, by its key. */
  readonly storages = new Map<unknown, Storage>();

  constructor(
    private readonly path: string,
    private readonly fileSize: number,
  ) {}

  named(name: string): unknown {
    if (STORAGE_TYPES.has(name)) return STORAGE_TYPES.get(name);
    switch (name) {
      case "collections.OrderedDict":
        return (values: unknown[]) => this.#dict(values);
      case "torch._utils._rebuild_tensor":
      case "torch._utils._rebuild_tensor_v2":
        return (values: unknown[]) => this.#view(values);
      case "torch._utils._rebuild_parameter":
        return ([tensor]: unknown[]) => tensor;
      default:
        throw new SteerbeamError(
          "PICKLE_ONLY",
          `${this.path} names ${quote(name)}, and only a pickle of plain tensors is read. None of it was run. If you ` +
            "trust the file, load the model once in Python, call save_pretrained() on it, and name that folder.",
        );
    }
  }

  persistent(id: unknown): Storage {
    // The fourth field is the device. Only torch before 1.0 wrote a sixth, for a storage within another.
    const [kind, type, key, , length, within] = Array.isArray(id) ? id : [];
    if (kind !== "storage" || !(type instanceof ElementType) || typeof key !== "string" || !isCount(length) || within) {
      throw damaged(this.path, "its pickle has a malformed storage");
    }
    const storage = this.storages.get(key) ?? new Storage(key, type, length);
    if (storage.type !== type || storage.length !== length) {
      throw damaged(this.path, `its storage ${quote(key)} has two types or sizes`);
    }
    this.storages.set(key, storage);
    return storage;
  }

  /** The tensors of the pickle's value, given the byte at which each storage starts. */
  tensorsOf(value: unknown, starts: ReadonlyMap<Storage, number>): [string, StoredTensor][] {
    const tensors: [string, StoredTensor][] = [];
    for (const [name, view] of value instanceof Map ? value : []) {
      if (typeof name !== "string" || !(view instanceof View)) continue;
      const { storage, offset, shape, strides } = view;
      if (!starts.has(storage)) throw damaged(this.path, `it lacks the values of ${quote(name)}`);
      const start = starts.get(storage)! + offset * storage.type.bytes;
      tensors.push([name, { dtype: storage.type.dtype, shape, start, strides: view.isRowMajor ? undefined : strides }]);
    }
    if (tensors.length > 0) return tensors;
    throw new SteerbeamError(
      "UNSUPPORTED_CHECKPOINT",
      `${this.path} is no dict from names to tensors. Save the model's state_dict() alone, or use save_pretrained().`,
    );
  }

  /** Python 3 adds the items afterwards, and Python 2 passes them as pairs. */
  #dict([pairs = []]: unknown[]): Map<unknown, unknown> {
    if (!Array.isArray(pairs) || !pairs.every(Array.isArray))
      throw damaged(this.path, "its pickle has a malformed dict");
    // The list is used up, or a short pickle could have it copied again and again.
    return new Map(pairs.splice(0) as [unknown, unknown][]);
  }

  /** The fifth and sixth values concern gradients. A seventh would say that the values are to be negated. */
  #view([storage, offset, shape, strides, , , flags]: unknown[]): View {
    const isView = storage instanceof Storage && isCount(offset) && isAxes(shape) && isAxes(strides);
    if (!isView || shape.length !== strides.length || flags)
      throw damaged(this.path, "its pickle has a malformed tensor");
    const span = spanOf({ shape, strides });
    // With a stride of 0, a few bytes could stand for a tensor of any size.
    const isTooLarge = elementsOf(shape.filter((size) => size > 0)) > this.fileSize;
    if (isTooLarge || (span > 0 && offset + span > storage.length)) {
      throw damaged(this.path, `a tensor of [${shape.join(", ")}] does not fit its storage`);
    }
    // Copies, since the pickle could still append to its lists.
    return new View(storage, offset, [...shape], [...strides]);
  }
}
