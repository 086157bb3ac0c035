// Draws a MapPanel (map.py). Users' words only ever go into textContent and attributes.

const [WIDTH, HEIGHT, MARGIN] = [600, 520, 26];
const REACH = 34; // a dropped item joins up to three items within this distance
const COLOURS = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#8C6D31"];

const PAGE = `
  <div class="bar">
    <input type="search" placeholder="Search by name or tag" aria-label="Search">
    <button class="zoom-in" aria-label="Zoom in">+</button>
    <button class="zoom-out" aria-label="Zoom out">−</button>
    <button class="undo">Undo</button>
  </div>
  <div class="chart">
    <svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="Map of the collection"></svg>
    <div class="legend"></div>
  </div>
  <div class="side">
    <div class="matches"></div>
    <div class="details" hidden>
      <b class="name"></b>
      <audio controls hidden></audio><img class="large" alt=""><p class="text"></p>
      <form><input placeholder="Tag" aria-label="Tag" required><button>Tag</button></form>
      <small>Most like it. Drag a row, or use its arrow, to correct the order.</small>
      <ol></ol>
    </div>
  </div>
  <p class="status" role="status"></p>`;

function add(parent, tag, attributes = {}, text = "") {
  const element = parent.appendChild(document.createElementNS(parent.namespaceURI, tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

// Items with one tag lie almost on top of each other. Push them apart, so that each can be clicked.
function separate(places, gap) {
  for (let pass = 0; pass < 40; pass++) {
    places.forEach((a, k) => {
      for (const b of places.slice(0, k)) {
        const [dx, dy] = [a[0] - b[0] || Math.cos(k) / 100, a[1] - b[1] || Math.sin(k) / 100];
        if (dx * dx + dy * dy >= gap * gap) continue;
        const push = (gap / Math.hypot(dx, dy) - 1) / 2;
        [a[0], a[1], b[0], b[1]] = [a[0] + push * dx, a[1] + push * dy, b[0] - push * dx, b[1] - push * dy];
      }
    });
  }
}

function render({ model, el }) {
  const root = add(el, "div", { class: "simadapt-map", "data-lm-suppress-shortcuts": "true" });
  root.innerHTML = PAGE;
  const $ = (selector) => root.querySelector(selector);
  const [svg, audio, search, items] = [$("svg"), $("audio"), $("[type=search]"), model.get("items")];
  const [radius, colours] = [items.length > 1000 ? 2.5 : 7, new Map()];
  let [places, zoom, centre, drag, wanted] = [[], 1, [0.5, 0.5], null, null];

  const dots = items.map((item, k) => {
    const dot = add(svg, "g", { class: "item", "data-item": k, "data-id": item.id });
    add(dot, "circle", { r: item.picture ? 18 : radius });
    if (item.picture) add(dot, "image", { href: item.picture, x: -14, y: -14, width: 28, height: 28 });
    add(dot, "text", { y: 3.2 });
    add(dot, "title", {}, item.name);
    return dot;
  });

  function send(message) {
    root.classList.add("busy");
    model.send(message);
  }

  function select(item) {
    wanted = item;
    audio.pause();
    audio.hidden = true;
    send({ do: "select", item });
  }

  function put(k, [x, y]) {
    dots[k].style.transform = `translate(${x}px, ${y}px)`;
  }

  function drawMap() {
    const points = model.get("points");
    const fit = (axis, size) => {
      const values = points.map((point) => point[axis]);
      const [low, high] = [Math.min, Math.max].map((end) => values.reduce((a, b) => end(a, b)));
      const shares = values.map((value) => (high > low ? (value - low) / (high - low) : 0.5));
      return shares.map((share) => size / 2 + zoom * (share - centre[axis]) * (size - 2 * MARGIN));
    };
    const [xs, ys] = [fit(0, WIDTH), fit(1, HEIGHT)];
    places = xs.map((x, k) => [x, ys[k]]);
    if (items.length <= 400) separate(places, 2 * radius + 1);
    const inside = (value, size) => Math.min(Math.max(value, radius), size - radius);
    if (zoom === 1) places = places.map(([x, y]) => [inside(x, WIDTH), inside(y, HEIGHT)]);
    places.forEach((place, k) => (drag?.moved && drag.item === k) || put(k, place));
  }

  function drawView() {
    const { status, actions, tags, selected } = model.get("view");
    const labels = [...new Set(Object.values(tags))];
    const near = selected?.neighbours.map((neighbour) => neighbour.item) ?? [];
    $(".legend").replaceChildren();
    for (const label of labels) {
      if (!colours.has(label)) colours.set(label, COLOURS[colours.size % COLOURS.length]);
      add($(".legend"), "span", {}, label).style.borderColor = colours.get(label);
    }
    dots.forEach((dot, k) => {
      dot.firstChild.style.fill = colours.get(tags[k]) ?? "";
      dot.querySelector("text").textContent = items[k].picture ? "" : [...(tags[k] ?? "")][0] ?? "";
      dot.classList.toggle("selected", k === selected?.item);
      dot.classList.toggle("near", near.includes(k));
    });
    root.classList.remove("busy");
    $(".status").textContent = status;
    $(".undo").disabled = !actions;
    $(".details").hidden = !selected;
    if (selected) drawDetails(selected, tags[selected.item], near);
    drawMatches();
  }

  function drawDetails({ item, picture, text, neighbours }, tag, order) {
    if (item !== wanted) audio.pause(), (audio.hidden = true);
    $(".name").textContent = items[item].name;
    $(".text").textContent = text;
    $(".large").hidden = !picture;
    if (picture) $(".large").src = picture;
    $("form input").value = tag ?? "";
    const reorder = (from, to) => {
      const others = order.toSpliced(from, 1).toSpliced(to, 0, order[from]);
      if (from !== to) send({ do: "rank", item, others });
    };
    let lifted = null;
    $("ol").replaceChildren();
    neighbours.forEach((other, place) => {
      const row = add($("ol"), "li", { draggable: "true", "data-id": items[other.item].id });
      if (other.picture) add(row, "img", { src: other.picture, alt: "", draggable: "false" });
      const words = add(row, "div");
      add(words, "button", { class: "link" }, items[other.item].name).onclick = () => select(other.item);
      const reasons = [other.placed && "placed by you", other.alike.length && `alike in ${other.alike.join(", ")}`];
      add(words, "small", {}, reasons.filter(Boolean).join("; "));
      const up = add(row, "button", { class: "up", "aria-label": "More alike" }, "↑");
      up.disabled = !place;
      up.onclick = () => reorder(place, place - 1);
      row.ondragstart = () => (lifted = place);
      row.ondragover = (event) => event.preventDefault();
      row.ondrop = () => lifted === null || reorder(lifted, place);
    });
  }

  function drawMatches() {
    const [words, { tags }] = [plain(search.value).split(/\s+/).filter(Boolean), model.get("view")];
    const found = items.flatMap((item, k) => {
      const text = plain(`${item.name} ${item.id} ${tags[k] ?? ""}`);
      const matches = words.every((word) => text.includes(word));
      dots[k].classList.toggle("faded", !matches);
      return matches && words.length ? [k] : [];
    });
    $(".matches").replaceChildren();
    if (words.length) add($(".matches"), "small", {}, `${found.length} found`);
    for (const k of found.slice(0, 5)) {
      add($(".matches"), "button", { class: "link" }, items[k].name).onclick = () => select(k);
    }
  }

  function pointer(event) {
    const point = new DOMPoint(event.clientX, event.clientY);
    const { x, y } = point.matrixTransform(svg.getScreenCTM().inverse());
    return [x, y];
  }

  svg.onpointerdown = (event) => {
    if (event.button) return;
    const dot = event.target.closest(".item");
    drag = { item: dot ? Number(dot.dataset.item) : null, start: pointer(event), centre, others: [] };
    svg.setPointerCapture(event.pointerId);
  };

  svg.onpointermove = (event) => {
    if (!drag) return;
    const [x, y] = pointer(event);
    const [dx, dy] = [x - drag.start[0], y - drag.start[1]];
    if (!(drag.moved ||= Math.hypot(dx, dy) > 6)) return;
    svg.classList.add("dragging");
    if (drag.item === null) {
      if (zoom > 1) centre = [drag.centre[0] - dx / zoom / WIDTH, drag.centre[1] - dy / zoom / HEIGHT];
      return drawMap();
    }
    put(drag.item, [x, y]);
    const gaps = places.map(([px, py], k) => [Math.hypot(px - x, py - y), k]);
    const within = gaps.filter(([gap, k]) => gap < REACH && k !== drag.item);
    drag.others.forEach((k) => dots[k].classList.remove("target"));
    drag.others = within.sort((a, b) => a[0] - b[0]).slice(0, 3).map(([, k]) => k);
    drag.others.forEach((k) => dots[k].classList.add("target"));
  };

  svg.onpointerup = svg.onpointercancel = (event) => {
    if (!drag) return;
    const { item, moved, others } = drag;
    drag = null;
    svg.classList.remove("dragging");
    others.forEach((k) => dots[k].classList.remove("target"));
    if (item === null || event.type === "pointercancel") drawMap();
    else if (!moved) select(item);
    else if (others.length) send({ do: "move", item, others });
    else drawMap(), ($(".status").textContent = "Drop an item onto others to move it there.");
  };

  function magnify(factor) {
    const selected = places[model.get("view").selected?.item];
    const sizes = [WIDTH, HEIGHT];
    if (selected) centre = sizes.map((size, a) => centre[a] + (selected[a] - size / 2) / zoom / (size - 2 * MARGIN));
    if ((zoom = Math.max(1, zoom * factor)) === 1) centre = [0.5, 0.5];
    drawMap();
  }

  $(".zoom-in").onclick = () => magnify(2);
  $(".zoom-out").onclick = () => magnify(0.5);
  $(".undo").onclick = () => send({ do: "undo" });
  search.oninput = drawMatches;
  search.onkeydown = (event) => event.key !== "Enter" || $(".matches button")?.click();
  $("form").onsubmit = (event) => {
    event.preventDefault();
    send({ do: "tag", item: model.get("view").selected.item, label: $("form input").value });
  };

  model.on("msg:custom", ({ settled, sound }, [bytes]) => {
    if (settled) return drawMap(); // a drop that was refused, or that changed nothing, slides back
    if (sound !== wanted) return; // another view of this panel asked, or the user has clicked on
    URL.revokeObjectURL(audio.src);
    audio.src = URL.createObjectURL(new Blob([bytes], { type: "audio/mpeg" }));
    audio.hidden = false;
    audio.play().catch(() => {}); // a browser may refuse to start by itself; the controls remain
  });
  model.on("change:view", drawView);
  model.on("change:points", drawMap);
  drawMap();
  drawView();
  return () => audio.pause();
}

export default { render };
