/**
 * Full-text search over nodes, passes and node histories.
 *
 * @import { ViewerData, GraphNode, Item, Pair } from "./data.js"
 * @import { Model } from "./model.js"
 *
 * @typedef {object} Result
 * @property {string} title
 * @property {string} subtitle
 * @property {Model} [model] a pass, or the model of `node`
 * @property {GraphNode} [node]
 * @property {number} [historyIndex]
 *
 * @typedef {object} Candidate
 * @property {Result} result
 * @property {string[]} names the exact names, including `#id`
 * @property {string} primaryText the names and the op
 * @property {string} secondaryText all other searchable text
 * @property {boolean} isConstant
 */

const EXACT_NAME_SCORE = 1000;

/** Normalize `text`, so that a search ignores case and spaces after commas. */
function normalizeText(/** @type {string} */ text) {
  return text.toLowerCase().replaceAll(", ", ",");
}

export class Search {
  constructor(/** @type {ViewerData} */ viewerData, /** @type {Model[]} */ models) {
    this.viewerData = viewerData;
    this.models = models;
    /** @type {Candidate[] | undefined} built on the first search */
    this.candidates = undefined;
    /** @type {Map<Pair[] | Item, string>} */
    this.textCache = new Map();
  }

  /** Return the results that contain every word of `query`, highest score first. */
  findResults(/** @type {string} */ query) {
    this.candidates ??= this.viewerData.histories
      ? this.buildTraceCandidates()
      : this.models.flatMap((model) => this.buildModelCandidates(model));
    const normalizedQuery = normalizeText(query.trim());
    const words = normalizedQuery.split(/\s+/).map(parseWord);
    return this.candidates
      .filter((candidate) => words.every((word) => containsWord(candidate, word.text)))
      .map((candidate) => ({
        result: candidate.result,
        score: computeScore(candidate, normalizedQuery, words),
      }))
      .sort((a, b) => b.score - a.score)
      .map(({ result }) => result);
  }

  /** @returns {Candidate[]} */
  buildModelCandidates(/** @type {Model} */ model) {
    const references = buildNodeReferences(model);
    return model.data.nodes.map((node) => {
      const values = model.data.changes?.values[node.id] ?? [];
      const oldNames = values.filter(({ name }) => name === "name").map(({ before }) => before);
      const names = [node.name, ...oldNames];
      const outputs = node.outputs.flatMap(({ type, names }) => [type, ...names]);
      const notes = model.data.annotations[node.id]?.notes ?? [];
      const extras = normalizeText([...outputs, ...notes, node.madeAt ?? ""].join(" "));
      const pairs = `${this.getPairsText(node.attrs)} ${this.getPairsText(node.metadata)}`;
      return {
        result: { title: node.op, subtitle: names.join(", was "), model, node },
        names: [...names, references.get(node.id) ?? ""].map(normalizeText),
        primaryText: normalizeText(`${names.join(" ")} ${node.op}`),
        secondaryText: `${extras} ${pairs} ${this.getNodeBoxText(model, node)}`,
        isConstant: node.isConstant,
      };
    });
  }

  /** Build a candidate for each pass, and one for each node with its text from all passes. */
  buildTraceCandidates() {
    /** @type {Candidate[]} */
    const histories = (this.viewerData.histories ?? []).map(({ op, names }, historyIndex) => ({
      result: { title: op, subtitle: names.join(", then "), historyIndex },
      names: names.map(normalizeText),
      primaryText: normalizeText(`${names.join(" ")} ${op}`),
      secondaryText: "",
      isConstant: false,
    }));
    /** @type {Candidate[]} */
    const passes = [];
    for (const model of this.models) {
      const { title = "", name = "" } = model.data.step ?? {};
      const primaryText = normalizeText(`${title} ${name}`);
      passes.push({
        result: { title: "pass", subtitle: title, model },
        names: [normalizeText(name)],
        primaryText,
        secondaryText: "",
        isConstant: false,
      });
      for (const nodeCandidate of this.buildModelCandidates(model)) {
        const candidate =
          histories[model.data.histories?.[nodeCandidate.result.node?.id ?? ""] ?? -1];
        candidate.names.push(...nodeCandidate.names);
        candidate.secondaryText += ` ${nodeCandidate.primaryText} ${nodeCandidate.secondaryText}`;
        candidate.isConstant = nodeCandidate.isConstant;
      }
    }
    return [...passes, ...histories];
  }

  getPairsText(/** @type {Pair[]} */ pairs) {
    const text =
      this.textCache.get(pairs) ??
      normalizeText(pairs.map(({ name, value }) => `${name}=${value}`).join(" "));
    this.textCache.set(pairs, text);
    return text;
  }

  /** Return the text of the box of `node`, without a name that belongs to another repeat. */
  getNodeBoxText(/** @type {Model} */ model, /** @type {GraphNode} */ node) {
    const nodeBox = model.findNodeBox(node);
    if (!nodeBox) return "";
    const text = this.textCache.get(nodeBox) ?? normalizeText(extractRows(nodeBox).join(" "));
    this.textCache.set(nodeBox, text);
    return nodeBox.node === node.id
      ? `${text} ${normalizeText(extractRows(nodeBox, true).join(" "))}`
      : text;
  }
}

function extractRows(/** @type {Item} */ nodeBox, isNameRow = false) {
  return [...nodeBox.markup.matchAll(/<text class="(\w+)"[^>]*>([^<]*)/g)]
    .filter(([, style]) => (style === "name") === isNameRow)
    .map(([, , text]) =>
      text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&"),
    );
}

/** Map node ids to command-line references: `#12`, or `#4/body/2` inside a body. */
function buildNodeReferences(/** @type {Model} */ model) {
  /** @type {Map<string, string>} */
  const references = new Map();
  for (const { id, origin, name } of model.data.nodes) {
    const [, parentId, index] = /^(.*)_(\d+)_\d+$/.exec(id) ?? [];
    const prefix = parentId
      ? `${references.get(parentId)}/${model.data.bodies[parentId][Number(index)]}/`
      : "#";
    references.set(id, prefix + (origin ?? name));
  }
  return references;
}

function containsWord(
  /** @type {Candidate} */ { names, primaryText, secondaryText },
  /** @type {string} */ word,
) {
  return primaryText.includes(word) || secondaryText.includes(word) || names.includes(word);
}

function parseWord(/** @type {string} */ text) {
  const literal = text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  return {
    text,
    wordPattern: new RegExp(`(?<!\\w)${literal}(?!\\w)`),
    tokenPattern: new RegExp(`(?<![a-z\\d])${literal}(?![a-z\\d])`),
  };
}

/**
 * For the word `57`, `layers.57.up` ranks first, then `MatMul_57`, then a node of shape `[57]`,
 * then `MatMul_1570`. On a tie, an op ranks above the constants that are named after it.
 */
function computeScore(
  /** @type {Candidate} */ candidate,
  /** @type {string} */ query,
  /** @type {ReturnType<typeof parseWord>[]} */ words,
) {
  let score = candidate.names.includes(query) ? EXACT_NAME_SCORE : 0;
  for (const { text, wordPattern, tokenPattern } of words) {
    if (text === normalizeText(candidate.result.title)) score += 5;
    else if (wordPattern.test(candidate.primaryText)) score += 4;
    else if (tokenPattern.test(candidate.primaryText)) score += 3;
    else if (wordPattern.test(candidate.secondaryText)) score += 2;
    else if (candidate.primaryText.includes(text)) score += 1;
  }
  return candidate.isConstant ? score - 0.5 : score;
}
