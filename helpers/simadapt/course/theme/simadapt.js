// Keeps formulas within the column, opens figures at full size, and gives search results excerpts.

const SMALLEST_FORMULA = 0.6; // of its natural size; a wider one scrolls
const EXCERPT_LENGTH = 260;

// MathJax breaks long lines, but it cannot break a matrix or a fraction. Those shrink.
function shrinkWideFormulas() {
  for (const box of document.querySelectorAll(".bd-article .math.notranslate")) {
    box.style.fontSize = "";
    const column = box.closest("div, p, li, td, th, blockquote");
    const formula = box.querySelector(".MathJax .mrow")?.getBoundingClientRect().width;
    const scale = (column.clientWidth - 8) / formula;
    if (scale > 0 && scale < 1 && !column.matches("td, th"))
      box.style.fontSize = `${Math.max(scale, SMALLEST_FORMULA)}em`;
  }
}

function fitFormulas() {
  const article = document.querySelector(".bd-article");
  let width = article.clientWidth;
  const setAgain = (part) => {
    for (const box of part.querySelectorAll("div.math")) {
      box.style.fontSize = "";
      MathJax.Hub.Queue(["Rerender", MathJax.Hub, box]);
    }
    MathJax.Hub.Queue(shrinkWideFormulas);
  };
  MathJax.Hub.Queue(shrinkWideFormulas);
  new ResizeObserver(() => {
    if (width !== article.clientWidth) setAgain(article);
    width = article.clientWidth;
  }).observe(article);
  for (const fold of article.querySelectorAll("details:has(.math)"))
    fold.addEventListener("toggle", () => fold.open && setAgain(fold));
}

// Sphinx's own excerpts hold raw LaTeX and code, and a book read from a folder gets none.
function excerpt(link, words) {
  const [page, section] = decodeURIComponent(link.getAttribute("href")).split(".html");
  const paragraphs = PROSE[page] ?? [];
  const start = Math.max(paragraphs.findIndex(([id]) => `#${id}` === section), 0);
  const texts = paragraphs.slice(start, section ? start + 1 : undefined).map(([, text]) => text);
  const places = (text) => words.map((w) => text.toLowerCase().indexOf(w)).filter((at) => at >= 0);
  const best = texts.reduce((a, b) => (places(b).length > places(a).length ? b : a), texts[0] ?? "");
  const from = best.lastIndexOf(". ", places(best)[0] ?? 0);
  const text = from < 0 ? best : best.slice(from + 2);
  const end = text.indexOf(" ", Math.max(EXCERPT_LENGTH, (places(text)[0] ?? 0) + 40));
  return end < 0 ? text : `${text.slice(0, end)} …`;
}

function addExcerpts(results) {
  const query = new URLSearchParams(location.search).get("q") ?? "";
  const stem = (word) => new Stemmer().stemWord(word).replace(/i$/, ""); // study: studi, stud
  const words = splitQuery(query.toLowerCase()).filter((w) => !stopwords.has(w)).map(stem);
  const add = () => {
    for (const item of results.querySelectorAll("li:not(:has(.context))")) {
      const textContent = excerpt(item.querySelector("a"), words);
      item.append(Object.assign(document.createElement("p"), { className: "context", textContent }));
    }
  };
  new MutationObserver(add).observe(results, { childList: true, subtree: true });
  add();
}

function linkFigures() {
  for (const image of document.querySelectorAll(".bd-article img:not(a img)")) {
    const link = Object.assign(document.createElement("a"), { href: image.src, title: "Full size" });
    image.replaceWith(link);
    link.append(image);
  }
}

addEventListener("DOMContentLoaded", linkFigures);
addEventListener("load", () => {
  const results = document.getElementById("search-results");
  if (results) addExcerpts(results);
  if (window.MathJax) MathJax.Hub.Register.StartupHook("End", fitFormulas);
});
