// The rater's desk. It is one element, so that an item, its buttons and its note change together.
// Streamlit calls the default export with each new screen; see `queue.py` for what one holds.

const SHORTEST_LOOK = 700; // ms. A press that comes sooner is the second half of a double press.
const PATIENCE = 4000; // ms without an answer, before the rater is told.

export default function ({ parentElement, data, setTriggerValue }) {
  const root = parentElement.querySelector(".wr-desk");
  root.desk ??= new Desk(root);
  root.desk.show(data, (press) => setTriggerValue("press", press));
  return () => root.desk.close();
}

class Desk {
  constructor(root) {
    this.root = root;
    this.note = root.querySelector("input");
    this.screen = {};
    this.onKey = (event) => this.keyPressed(event);
    root.addEventListener("click", (event) => this.press(event.target.closest("button")));
  }

  show(screen, send) {
    const before = this.screen;
    Object.assign(this, { screen, send });
    document.addEventListener("keydown", this.onKey);
    clearTimeout(this.unanswered);
    for (const [name, markup] of Object.entries(screen.parts)) {
      if (markup !== before.parts?.[name]) this.part(name).innerHTML = markup;
    }
    this.tell(screen.message);
    if (screen.id === before.id) return;
    this.root.dataset.screen = screen.id;
    this.root.classList.toggle("wr-finished", !screen.parts.item);
    this.root.querySelector("[data-undo]").disabled = !screen.can_undo;
    this.note.hidden = screen.note === null;
    this.note.value = screen.note ?? "";
    this.shownAt = this.guardedFrom = performance.now();
    // Space then scrolls the text. On a button, it would give this item the last one's label.
    this.part("item").scrollTop = 0;
    this.part("item").focus({ preventScroll: true });
  }

  close() {
    document.removeEventListener("keydown", this.onKey);
    clearTimeout(this.unanswered);
  }

  keyPressed(event) {
    if (event.target === this.note && ["Enter", "Escape"].includes(event.key)) {
      if (!event.isComposing) this.part("item").focus({ preventScroll: true });
      return;
    }
    if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.closest?.("input, textarea, select, [contenteditable]")) return;
    // By position too: a French keyboard has its digits behind Shift.
    const key = /^Digit(\d)$/.exec(event.code)?.[1] ?? event.key.toUpperCase();
    const buttons = [...this.root.querySelectorAll("button")];
    this.press(buttons.find((button) => button.getAttribute("aria-keyshortcuts") === key));
  }

  press(button) {
    if (!button || button.disabled) return;
    const undo = "undo" in button.dataset;
    const now = performance.now();
    // A slip can be taken back at once, but one Undo must not become two.
    if (now - this.guardedFrom < SHORTEST_LOOK && (!undo || this.undid)) {
      this.tell("That press came too soon, and was ignored.");
      return;
    }
    this.undid = undo;
    this.guardedFrom = now;
    clearTimeout(this.unanswered);
    this.unanswered = setTimeout(
      () => this.tell("NOT SAVED YET. The workbench is not answering. If this stays, press again."),
      PATIENCE,
    );
    this.send({
      screen: this.screen.id,
      answer: undo ? null : button.value,
      note: this.note.value,
      seconds: Math.round((now - this.shownAt) / 10) / 100,
    });
  }

  tell(message) {
    const status = this.root.querySelector("#saved");
    status.textContent = message || this.screen.saved;
    status.classList.toggle("wr-alert", Boolean(message));
  }

  part(name) {
    return this.root.querySelector(`[data-part="${name}"]`);
  }
}
