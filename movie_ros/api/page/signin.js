// Shows a route that was opened in the browser, by asking for it again with the token.

import { ask, keepToken, tokenComplaint, TokenNeeded } from "./service.js";
import { element, write } from "./text.js";

async function shown(response) {
  const type = response.headers.get("content-type") ?? "";
  if (type.startsWith("text/html")) {
    return [...new DOMParser().parseFromString(await response.text(), "text/html").body.children];
  }
  if (type.startsWith("image/")) {
    const picture = await createImageBitmap(await response.blob());
    const canvas = Object.assign(document.createElement("canvas"), { width: picture.width, height: picture.height });
    canvas.getContext("2d").drawImage(picture, 0, 0);
    return [canvas];
  }
  return [Object.assign(document.createElement("pre"), { textContent: await response.text() })];
}

async function open() {
  try {
    document.body.replaceChildren(...(await shown(await ask(location.href))));
    document.title = "movie_ros";
  } catch (error) {
    write("login-note", error instanceof TokenNeeded ? tokenComplaint() : "The status node does not answer.");
  }
}

element("login").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(element("token").value);
  open();
});
open();
