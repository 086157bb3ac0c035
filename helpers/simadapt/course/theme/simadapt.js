// Keeps formulas within the column, and opens figures at full size.

const SMALLEST_FORMULA = 0.6; // of its natural size; a wider one scrolls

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

function linkFigures() {
  for (const image of document.querySelectorAll(".bd-article img:not(a img)")) {
    const link = Object.assign(document.createElement("a"), { href: image.src, title: "Full size" });
    image.replaceWith(link);
    link.append(image);
  }
}

addEventListener("DOMContentLoaded", linkFigures);
addEventListener("load", () => {
  if (window.MathJax) MathJax.Hub.Register.StartupHook("End", fitFormulas);
});
